//! Catching calls by tracing: the filter stops the thread, and its tracer passes the call to us.
//!
//! The kernel takes ptrace requests only from the tracer's thread, so our answers go back to it.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Weak};

use libc::user_regs_struct;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::unistd::Pid;

use super::call::{Call, Caller, News};
use crate::Bell;
use crate::ptrace::{self, Go, Status, Tid};
use crate::remote::Remote;

/// What a function may keep below its stack pointer.
const RED_ZONE: u64 = 128;

type Opened = Sender<nix::Result<i32>>;

enum Order {
    Release(Option<nix::Result<usize>>),
    /// The thread is to open a file, and then go on waiting.
    Open {
        path: String,
        flags: i32,
        opened: Opened,
    },
}

/// Only the [`Relay`] holds it strongly, so it lasts just as long as the call does.
struct Stop {
    tid: Tid,
    registers: user_regs_struct,
}

/// The tracer's end. Whoever traces the job must show it every stop.
pub struct Relay {
    news: Sender<News>,
    has_news: Arc<EventFd>,
    orders: Receiver<(Weak<Stop>, Order)>,
    order_sender: Sender<(Weak<Stop>, Order)>,
    /// Each thread that is in a call, and who hears of the open that it is making for us.
    callers: HashMap<Tid, (Arc<Stop>, Option<Opened>)>,
}

/// The driver's end.
pub struct Inbox {
    news: Receiver<News>,
    has_news: Arc<EventFd>,
}

impl Inbox {
    pub fn receive(&self) -> Option<News> {
        self.has_news.read().ok()?;
        self.news.try_recv().ok()
    }
}

impl AsFd for Inbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.has_news.as_fd()
    }
}

impl Relay {
    pub(crate) fn new() -> io::Result<(Self, Inbox)> {
        let has_news =
            Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_SEMAPHORE)?);
        let ((sender, news), (order_sender, orders)) = (channel(), channel());
        let inbox = Inbox { news, has_news: has_news.clone() };
        Ok((Self { news: sender, has_news, orders, order_sender, callers: HashMap::new() }, inbox))
    }

    /// Returns true if the stop is the driver's. The tracer must then take the thread to be running,
    /// and call [`Relay::answer_calls`] whenever `bell` has rung.
    pub fn claim(&mut self, tid: Tid, status: Status, bell: &Arc<Bell>) -> bool {
        match (status, self.callers.remove(&tid)) {
            (Status::Event { event: libc::PTRACE_EVENT_SECCOMP, .. }, _) => {
                self.forward(tid, bell);
                true
            }
            (Status::SystemCall, Some((stop, Some(opened)))) => {
                let result = ptrace::general_registers(tid).map(|now| match now.rax as i32 {
                    error @ ..0 => Err(Errno::from_raw(-error)),
                    descriptor => Ok(descriptor),
                });
                self.callers.insert(tid, (stop, None));
                let _ = opened.send(result.unwrap_or(Err(Errno::ESRCH)));
                true
            }
            (Status::Gone(_), _) => {
                self.tell(News::Ended(Pid::from_raw(tid)));
                false
            }
            _ => false,
        }
    }

    fn forward(&mut self, tid: Tid, bell: &Arc<Bell>) {
        let Some(registers) = ptrace::general_registers(tid) else { return };
        let user_regs_struct { orig_rax, rdi, rsi, rdx, r10, r8, r9, .. } = registers;
        let stop = Arc::new(Stop { tid, registers });
        let (orders, bell) = (self.order_sender.clone(), bell.clone());
        let caller = Box::new(Stopped { stop: Arc::downgrade(&stop), orders, bell });
        self.callers.insert(tid, (stop, None));
        let (thread, arguments) = (Pid::from_raw(tid), [rdi, rsi, rdx, r10, r8, r9]);
        self.tell(News::Call(Call { caller, thread, number: orig_rax as i64, arguments }));
    }

    fn tell(&self, news: News) {
        // The driver leaves only when the job is over.
        if self.news.send(news).is_ok() {
            let _ = self.has_news.write(1);
        }
    }

    pub fn answer_calls(&mut self) {
        while let Ok((stop, order)) = self.orders.try_recv() {
            let Some(stop) = stop.upgrade() else { continue };
            match order {
                Order::Release(result) => {
                    self.callers.remove(&stop.tid);
                    stop.release(result);
                }
                Order::Open { path, flags, opened } => match stop.begin_open(&path, flags) {
                    Ok(()) => _ = self.callers.insert(stop.tid, (stop, Some(opened))),
                    Err(errno) => _ = opened.send(Err(errno)),
                },
            }
        }
    }
}

impl Stop {
    fn release(&self, result: Option<nix::Result<usize>>) {
        if let Some(result) = result {
            let rax = result.map_or_else(|errno| -(errno as i64) as u64, |value| value as u64);
            // With no number, the kernel neither carries out the call nor starts it again.
            let answered = user_regs_struct { rax, orig_rax: u64::MAX, ..self.registers };
            ptrace::set_general_registers(self.tid, &answered);
        }
        ptrace::restart(self.tid, Go::Freely, 0);
    }

    /// Turns the call into an `openat`, at whose end the thread stops again.
    fn begin_open(&self, path: &str, flags: i32) -> nix::Result<()> {
        let room = (path.len() + 1).next_multiple_of(size_of::<u64>());
        let address = self.registers.rsp.wrapping_sub(RED_ZONE + room as u64);
        let mut words = vec![0u64; room / size_of::<u64>()];
        bytemuck::cast_slice_mut(&mut words)[..path.len()].copy_from_slice(path.as_bytes());
        ptrace::write_words(self.tid, address, &words).map_err(|_| Errno::EFAULT)?;
        let open = user_regs_struct {
            orig_rax: libc::SYS_openat as u64,
            rdi: libc::AT_FDCWD as u64,
            rsi: address,
            rdx: flags as u64,
            ..self.registers
        };
        ptrace::set_general_registers(self.tid, &open).then_some(()).ok_or(Errno::ESRCH)?;
        ptrace::restart(self.tid, Go::IntoSystemCall, 0);
        Ok(())
    }
}

struct Stopped {
    stop: Weak<Stop>,
    orders: Sender<(Weak<Stop>, Order)>,
    bell: Arc<Bell>,
}

impl Stopped {
    fn order(&self, order: Order) {
        // Without its tracer the thread is dead.
        let _ = self.orders.send((self.stop.clone(), order));
        self.bell.ring();
    }
}

impl Caller for Stopped {
    fn is_waiting(&self) -> bool {
        let tid = self.stop.upgrade().map(|stop| stop.tid);
        // The tracer may not have heard yet.
        tid.is_some_and(|tid| Remote(Pid::from_raw(tid)).exists())
    }

    fn give_file(&self, file: BorrowedFd, close_on_exec: bool) -> nix::Result<i32> {
        let path = format!("/proc/{}/fd/{}", Pid::this(), file.as_raw_fd());
        let mode = fcntl(file, FcntlArg::F_GETFL)? & libc::O_ACCMODE;
        let flags = if close_on_exec { mode | libc::O_CLOEXEC } else { mode };
        let (opened, descriptor) = channel();
        self.order(Order::Open { path, flags, opened });
        descriptor.recv().unwrap_or(Err(Errno::ESRCH))
    }

    fn release(&self, result: Option<nix::Result<usize>>) {
        self.order(Order::Release(result));
    }
}
