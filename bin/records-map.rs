fn main() -> std::process::ExitCode {
    streamrun::jobs::records::map_main()
}
