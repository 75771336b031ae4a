fn main() {
    let host = std::env::var("TARGET").expect("cargo sets TARGET");
    println!("cargo::rustc-env=WORKBOOK_HOST={host}");
    // `include_dir!` does not notice new files by itself.
    println!("cargo::rerun-if-changed=lessons");
    println!("cargo::rerun-if-changed=solutions");
    println!("cargo::rerun-if-changed=docs");
    println!("cargo::rerun-if-changed=src/commands/web/templates");
}
