//! Tells the crate whether `make PARAMS=...` has given it a further set.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(custom_set)");
    println!("cargo::rerun-if-env-changed=MCTINY_CUSTOM_DIR");
    if std::env::var_os("MCTINY_CUSTOM_DIR").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=custom_set");
    }
}
