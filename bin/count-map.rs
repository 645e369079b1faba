fn main() -> std::process::ExitCode {
    streamrun::jobs::count::main()
}
