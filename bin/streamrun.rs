fn main() -> std::process::ExitCode {
    streamrun::driver::main()
}
