//! The standard library starts a child with `posix_spawn` only if one more function is linked
//! in, and a static program links only what is asked for. Its other way, `fork`, copies the page
//! tables of the whole shuffle for each child, which makes a job of 10,000 maps three times slower.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has = |name: &str, value: &str| {
        let values = std::env::var(format!("CARGO_CFG_{name}")).unwrap_or_default();
        values.split(',').any(|each| each == value)
    };
    if has("FEATURE", "driver") && has("TARGET_OS", "linux") && has("TARGET_FEATURE", "crt-static")
    {
        println!("cargo::rustc-link-arg-bin=streamrun=-Wl,-u,posix_spawn_file_actions_addchdir_np");
    }
}
