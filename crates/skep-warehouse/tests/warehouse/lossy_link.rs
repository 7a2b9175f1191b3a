//! A relay on loopback that loses a NameNode's answer, as a failover does.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

/// A method, and how many of its calls are still answered first.
type Plan = Arc<Mutex<Option<(&'static str, usize)>>>;

pub(crate) struct LossyLink {
    pub(crate) address: String,
    plan: Plan,
}

impl LossyLink {
    pub(crate) fn to(server: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let link = Self { address: listener.local_addr().unwrap().to_string(), plan: Plan::default() };
        let plan = Arc::clone(&link.plan);
        thread::spawn(move || {
            for client in listener.incoming() {
                let (client, server, plan) = (client.unwrap(), TcpStream::connect(&server).unwrap(), Arc::clone(&plan));
                thread::spawn(move || relay(&client, &server, &plan));
            }
        });
        link
    }

    /// Runs `work`, during which one call of `method` is carried out and not answered.
    pub(crate) fn losing<T>(&self, method: &'static str, answered: usize, work: impl FnOnce() -> T) -> T {
        *self.plan.lock().unwrap() = Some((method, answered));
        let outcome = work();
        assert_eq!(*self.plan.lock().unwrap(), None);
        outcome
    }
}

fn relay(client: &TcpStream, server: &TcpStream, plan: &Plan) {
    let is_doomed = AtomicBool::new(false);
    let pump = |mut from: &TcpStream, mut to: &TcpStream, passes: &dyn Fn(&[u8]) -> bool| -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && passes(&buffer[..count])
        {
            to.write_all(&buffer[..count])?;
        }
        to.shutdown(Shutdown::Both)
    };
    let note_call = |bytes: &[u8]| {
        let mut plan = plan.lock().unwrap();
        if let Some((method, answered)) = *plan
            && bytes.windows(method.len()).any(|window| window == method.as_bytes())
        {
            *plan = answered.checked_sub(1).map(|answered| (method, answered));
            is_doomed.store(plan.is_none(), Ordering::SeqCst);
        }
        true
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(client, server, &note_call));
        let _ = pump(server, client, &|_| !is_doomed.load(Ordering::SeqCst));
    });
}
