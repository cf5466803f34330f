//! Standard input and output as the server's transport.

use std::io::{self, BufRead};
use std::thread;

use anyhow::Result;
use rmcp::RoleServer;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};
use tokio::runtime::Handle;

use crate::screen;

const BUFFER: usize = 64 * 1024;
const MAX_REQUEST: usize = 1024 * 1024;

/// The transport, and the future that prints what is sent through it until it is dropped.
pub(super) fn open() -> (AsyncRwTransport<RoleServer, DuplexStream, DuplexStream>, impl Future<Output = Result<()>>) {
    let ((mut input, requests), (responses, output)) = (duplex(BUFFER), duplex(BUFFER));
    let runtime = Handle::current();
    // Not one of the runtime's threads, for which it would wait at the exit although a read cannot be cancelled.
    thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Ok(bytes @ [_, ..]) = stdin.fill_buf()
            && let Ok(written) = runtime.block_on(input.write(bytes))
        {
            stdin.consume(written);
        }
    });
    let print = async {
        let mut lines = BufReader::new(output).lines();
        while let Some(line) = lines.next_line().await? {
            screen::print(&(line + "\n"))?;
        }
        Ok(())
    };
    (AsyncRwTransport::new(requests, responses).with_max_line_length(MAX_REQUEST), print)
}
