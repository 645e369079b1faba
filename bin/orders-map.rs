fn main() -> std::process::ExitCode {
    streamrun::jobs::orders::main()
}
