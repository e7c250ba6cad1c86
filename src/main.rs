//! The `lagsim` command.

fn main() -> std::process::ExitCode {
    lagsim::__main()
}
