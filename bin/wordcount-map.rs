fn main() -> std::process::ExitCode {
    streamrun::jobs::wordcount::main()
}
