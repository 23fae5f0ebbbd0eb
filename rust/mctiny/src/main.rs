//! The `mctiny` command.

#[global_allocator]
static ALLOCATOR: mctiny::memory::ErasingAllocator = mctiny::memory::ErasingAllocator;

fn main() -> std::process::ExitCode {
    mctiny::cli::main()
}
