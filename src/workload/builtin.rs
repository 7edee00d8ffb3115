//! The files of `workloads/`, built into the binary.

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        /// Each name with its text, which opens with the question that it answers. The first is the demo.
        pub(crate) const BUILT_IN: &[(&str, &str)] = &[$(($name, include_str!(concat!("../../workloads/", $name, ".toml")))),*];
    };
}

built_in![
    "demo",
    "steady-churn",
    "login-store",
    "rate-limiter",
    "mass-expiry",
    "mass-expiry-jitter",
    "short-among-long",
    "many-databases",
    "order-timeouts",
    "failover",
    "keys-or-fields",
    "twitter-4",
    "twitter-15",
    "twitter-52",
    "case-cliff",
    "case-dead-bytes",
    "case-churn",
    "case-storm-latency",
    "case-shrink-stall",
    "case-big-values",
    "case-late-events",
    "case-scan-once",
    "case-scan-constant",
    "case-evicting-the-living"
];
