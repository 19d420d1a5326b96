//! HTTP clients take their cryptography from the process.

pub fn install() {
    // It fails only if there is a provider already.
    let _ = rackwright_core::stored::cryptography().install_default();
}
