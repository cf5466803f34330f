//! Passes the probe's own messages on to `tracing`.

pub(super) struct ToTracing;

impl log::Log for ToTracing {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        tracing::warn!("the probe says: {}", record.args());
    }

    fn flush(&self) {}
}
