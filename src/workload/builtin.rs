//! The files of `workloads/`, built into the binary.

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        /// Each name with its text, which opens with the question that it answers. The first is the demo.
        pub(crate) const BUILT_IN: &[(&str, &str)] = &[$(($name, include_str!(concat!("../../workloads/", $name, ".toml")))),*];
    };
}

built_in!["demo", "steady-churn", "mass-expiry", "short-among-long",];
