fn main() -> std::process::ExitCode {
    streamrun::jobs::accesslog::main()
}
