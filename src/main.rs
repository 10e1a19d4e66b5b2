fn main() -> std::process::ExitCode {
    ctxbudget::cli_main()
}
