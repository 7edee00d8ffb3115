//! The `ttlsim` command.

fn main() -> std::process::ExitCode {
    ttlsim::command_line_main()
}
