//! What containers do that a shell script cannot.

use std::hint::black_box;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::sync::{Arc, Barrier};
use std::{process, thread};

use crate::{peers, system};

pub(crate) fn act(part: &[&str]) {
    match *part {
        ["await-term"] => system::await_signal(libc::SIGTERM, || println!()),
        ["hog"] => loop {
            black_box(vec![1u8; 1 << 20].leak());
        },
        ["outrun-cpu-time"] => {
            system::limit_cpu_time();
            loop {
                black_box(());
            }
        }
        ["threads-exit"] => {
            let barrier = Arc::new(Barrier::new(8));
            for barrier in vec![barrier; 8] {
                thread::spawn(move || {
                    if barrier.wait().is_leader() {
                        process::exit(3);
                    }
                    thread::park();
                });
            }
            loop {
                thread::park();
            }
        }
        // Both threads begin to exit together, and one then takes long to free the memory.
        ["threads-race"] => {
            black_box(vec![1u8; 2 << 20].leak());
            thread::spawn(|| process::exit(3));
            loop {
                black_box(());
            }
        }
        ["neglect-children", count] => {
            let _unreaped: Vec<_> =
                (0..count.parse().unwrap()).map(|_| process::Command::new("true").spawn()).collect();
            system::await_signal(libc::SIGUSR1, || println!());
        }
        ["listen", ref addresses @ ..] => {
            addresses.iter().for_each(|address| drop(TcpListener::bind(address).unwrap()))
        }
        ["fault", how] => {
            system::fault(how == "and-return");
            process::exit(2);
        }
        ["be-killed-by-seccomp"] => system::call_what_seccomp_kills_for(),
        ["resolve", ref names @ ..] => peers::resolve(names),
        ["connect-in-vain"] => peers::connect_in_vain(),
        ["wait-in-every-way"] => peers::wait_in_every_way(),
        ["as-nobody", program, ref arguments @ ..] => {
            panic!("{}", process::Command::new(program).args(arguments).uid(65534).gid(65534).exec())
        }
        ["signal-self", times] => (0..times.parse().unwrap()).for_each(|_| system::kill(process::id(), libc::SIGWINCH)),
        ["repeat", what, times] => {
            system::catch_signal(libc::SIGALRM);
            system::catch_signal(libc::SIGWINCH);
            println!();
            while std::io::stdin().lines().next().is_some() {
                (0..times.parse().unwrap()).for_each(|_| match what {
                    "exec" => assert!(process::Command::new("/bin/true").status().unwrap().success()),
                    _ => system::kill(process::id(), libc::SIGALRM),
                });
                println!();
            }
        }
        _ => panic!("no such part: {part:?}"),
    }
}
