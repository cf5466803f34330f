//! A caught fault in words.

use podvitals_model::Signal;
use podvitals_model::timeline::Finding;

use super::call::printable;
use crate::causes::fault::FatalFault;
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::explanation::log;

/// Nothing is mapped below this, so a fault there is a field of a null pointer.
const NULL_PAGE: u64 = 4096;

impl Evidence for FatalFault<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let Self { run, fault } = *self;
        let (signal, address) = (fault.signal, fault.address);
        let null = if signal == Signal::SEGV && address < NULL_PAGE { " from a null pointer" } else { "" };
        let fix = match signal {
            Signal::ILL => {
                "Build the `image` for this node's CPU, or keep the pod off such nodes with a nodeSelector.".into()
            }
            Signal::BUS => "Look for a full /dev/shm or volume, or a mapped file that shrank.".into(),
            _ => format!(
                "This is a bug in the program or a native library. Find the stack trace in its log ({}), and roll the \
                 `image` back if it is new.",
                log(pod, run)
            ),
        };
        Explanation::new(format!("its runtime caught a {signal}{null} and exited"))
            .at(fault.time, format!("{} caught {signal} at address {address:#x}", printable(&fault.process.name)))
            .fix(fix)
    }
}
