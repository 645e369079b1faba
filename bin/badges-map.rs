fn main() -> std::process::ExitCode {
    streamrun::jobs::badges::main()
}
