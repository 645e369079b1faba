//! A proxy on loopback that can cut connections, stall them, and answer 503.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToServer,
    ToClient,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Pass,
    /// Closes the connection.
    Cut,
    /// Keeps the connection open, but passes nothing more in this direction.
    Stall,
    /// Answers with HTTP's 503 in the server's place.
    Unavailable,
}

/// Decides what becomes of each piece of data that arrives.
type Rule = Box<dyn FnMut(Direction, &[u8]) -> Action + Send>;

struct Shared {
    rule: Mutex<Rule>,
    faults: AtomicUsize,
}

pub struct Proxy {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

impl Proxy {
    /// Passes everything on to `server` until it is given a rule.
    pub fn start(server: SocketAddr) -> Self {
        Self::start_at(([127, 0, 0, 1], 0).into(), server)
    }

    pub fn start_at(address: SocketAddr, server: SocketAddr) -> Self {
        assert!(address.ip().is_loopback() && server.ip().is_loopback());
        let listener = TcpListener::bind(address).unwrap();
        let rule: Rule = Box::new(|_, _| Action::Pass);
        let shared = Arc::new(Shared { rule: Mutex::new(rule), faults: AtomicUsize::new(0) });
        let proxy = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(server) else { continue };
                for (direction, from, to) in [
                    (Direction::ToServer, &client, &server),
                    (Direction::ToClient, &server, &client),
                ] {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let shared = shared.clone();
                    thread::spawn(move || shared.relay(direction, from, to));
                }
            }
        });
        proxy
    }

    pub fn set_rule(&self, rule: impl FnMut(Direction, &[u8]) -> Action + Send + 'static) {
        *self.shared.rule.lock().unwrap() = Box::new(rule);
    }

    /// Takes `action` each time that `bytes` more have gone in `direction`, at most `times` times.
    pub fn after_every(&self, bytes: usize, direction: Direction, action: Action, times: usize) {
        let (mut passed, mut left) = (0, times);
        self.set_rule(move |going, data| {
            passed += if going == direction { data.len() } else { 0 };
            if passed < bytes || left == 0 || going != direction {
                return Action::Pass;
            }
            (passed, left) = (0, left - 1);
            action
        });
    }

    /// How often a rule has chosen anything but [`Action::Pass`].
    pub fn faults(&self) -> usize {
        self.shared.faults.load(Ordering::Relaxed)
    }
}

impl Shared {
    fn relay(&self, direction: Direction, mut from: TcpStream, mut to: TcpStream) {
        let _ = to.set_nodelay(true);
        let (mut buffer, mut action) = (vec![0; 64 << 10], Action::Pass);
        while let Ok(count) = from.read(&mut buffer) {
            if count == 0 {
                // A client of HDFS closes its own direction before the last answer has come.
                let _ = to.shutdown(Shutdown::Write);
                return;
            } else if action != Action::Pass {
                continue;
            }
            action = self.rule.lock().unwrap()(direction, &buffer[..count]);
            self.faults.fetch_add(usize::from(action != Action::Pass), Ordering::Relaxed);
            let client = if direction == Direction::ToServer { &mut from } else { &mut to };
            let sent = match action {
                Action::Pass => to.write_all(&buffer[..count]),
                Action::Cut => break,
                Action::Stall => Ok(()),
                Action::Unavailable => client.write_all(
                    b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
                ),
            };
            if sent.is_err() {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    }
}
