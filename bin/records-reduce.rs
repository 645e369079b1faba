fn main() -> std::process::ExitCode {
    streamrun::jobs::records::reduce_main()
}
