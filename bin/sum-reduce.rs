fn main() -> std::process::ExitCode {
    streamrun::jobs::sum::main()
}
