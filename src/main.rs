fn main() -> std::process::ExitCode {
    // Outside a desktop session, Mesa's device chooser prints Wayland errors when GPUs are listed. wgpu does its own choosing.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    surfcon::cli::main()
}
