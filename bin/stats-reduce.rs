fn main() -> std::process::ExitCode {
    streamrun::jobs::stats::main()
}
