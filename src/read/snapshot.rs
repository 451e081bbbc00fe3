pub const KEY: &str = "stackscan_snapshot";
