//! What a failed call means, given the pod's spec.

use std::net::SocketAddr;

use podvitals_model::observation::{Call, FailedCall, FailedCalls, Peer, Target};
use podvitals_model::{CauseCode, Confidence, Errno, Name};

use super::mount::{Mounted, directory, file_name, is_under};
use crate::draft::{Cause, FailedPeer};
use crate::lifecycle::{Pod, Run};

const TOKEN_DIRECTORY: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A failed call that is of a kind to be a cause.
pub(crate) struct Failure<'a> {
    pub run: &'a Run<'a>,
    pub call: &'a FailedCall,
    /// The volume that its path is on.
    pub mounted: Option<Mounted<'a>>,
    pub diagnosis: Diagnosis<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Diagnosis<'a> {
    File(FileError),
    Program(ProgramError),
    Network(NetworkError<'a>),
    Limit(Limit),
    Capability(&'a Name),
    Seccomp,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FileError {
    Missing,
    NoToken,
    Denied,
    ReadOnly,
    NoSpace,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ProgramError {
    Missing,
    NotExecutable,
    NoInterpreter,
    WrongFormat,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NetworkError<'a> {
    Refused,
    TimedOut,
    Unreachable,
    NoSuchName,
    DnsUnanswered,
    /// With the other container that listens there.
    PortInUse(Option<&'a Name>),
    PrivilegedPort,
    NoSuchAddress,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Limit {
    OpenFiles,
    Inotify,
    Pids(Option<u64>),
}

impl<'a> Failure<'a> {
    pub(super) fn of(pod: &'a Pod<'a>, run: &'a Run<'a>, report: &FailedCalls, call: &'a FailedCall) -> Option<Self> {
        let mounted = path(call).and_then(|path| Mounted::at(pod.spec, run.spec, path));
        Some(Self { run, call, mounted, diagnosis: diagnose(pod, run, report, call)? })
    }

    /// Whether the spec shows that a missing file was meant to be there.
    pub(super) fn is_expected_file(&self) -> bool {
        match self.diagnosis {
            Diagnosis::File(FileError::NoToken) => true,
            Diagnosis::File(FileError::Missing) => self.mounted.is_some_and(Mounted::is_projected),
            _ => false,
        }
    }

    /// Takes a missing file for a command or a library if it looks like one, and a program is known to be missing.
    pub(super) fn or_program(self, is_known: bool) -> Self {
        let is_program = |path: &str| directory(path).ends_with("bin") || is_library(path);
        if is_known && self.diagnosis == Diagnosis::File(FileError::Missing) && path(self.call).is_some_and(is_program)
        {
            return Self { diagnosis: Diagnosis::Program(ProgramError::Missing), ..self };
        }
        self
    }

    pub(super) fn cause(self, confidence: Confidence) -> Cause<'a> {
        let FailedCall { call, first, last, .. } = *self.call;
        let peer = match (self.diagnosis, &self.call.target) {
            (Diagnosis::Network(_), Target::Address(to)) if call == Call::Connect => remote(*to),
            (Diagnosis::Network(NetworkError::NoSuchName), Target::Host(name)) => Some(Peer::Host(name.clone())),
            _ => None,
        };
        let peer = peer.map(|peer| FailedPeer { peer, first, last, is_running: self.run.end.is_none() });
        Cause { peer, ..Cause::new(self.diagnosis.code(), confidence, self) }
    }
}

/// The address as a peer, unless it is the pod's own.
pub(super) fn remote(address: SocketAddr) -> Option<Peer> {
    let ip = address.ip().to_canonical();
    (!ip.is_loopback() && !ip.is_unspecified()).then(|| Peer::Address(SocketAddr::new(ip, address.port())))
}

pub(crate) fn path(call: &FailedCall) -> Option<&str> {
    if let Target::Path(path) = &call.target { Some(path) } else { None }
}

pub(crate) fn is_library(path: &str) -> bool {
    let name = file_name(path);
    name.starts_with("lib") && (name.ends_with(".so") || name.contains(".so."))
}

fn diagnose<'a>(pod: &'a Pod<'a>, run: &Run, report: &FailedCalls, call: &'a FailedCall) -> Option<Diagnosis<'a>> {
    use Diagnosis::{Capability, File, Network, Program, Seccomp};

    let port = if let Target::Address(address) = call.target { Some(address.port()) } else { None };
    let is_inotify = call.syscall.as_ref().is_some_and(|name| name.starts_with("inotify_"));
    let wants_token = run.spec.no_token && path(call).is_some_and(|path| is_under(path, TOKEN_DIRECTORY));
    Some(match (call.call, call.errno) {
        (Call::Resolve, Errno::NOENT) => Network(NetworkError::NoSuchName),
        (Call::Resolve, _) => Network(NetworkError::DnsUnanswered),
        (Call::Connect, Errno::CONNREFUSED) => Network(NetworkError::Refused),
        (Call::Connect, Errno::TIMEDOUT) => Network(NetworkError::TimedOut),
        (Call::Connect, Errno::NETUNREACH | Errno::HOSTUNREACH) => Network(NetworkError::Unreachable),
        (Call::Bind, Errno::ADDRINUSE) => Network(NetworkError::PortInUse(listener(pod, run, call, port?))),
        (Call::Bind, Errno::ADDRNOTAVAIL) => Network(NetworkError::NoSuchAddress),
        (Call::Bind, Errno::ACCES) if port.is_some_and(|port| port < 1024) => Network(NetworkError::PrivilegedPort),
        (Call::Interpreter, Errno::NOENT) => Program(ProgramError::NoInterpreter),
        (Call::Exec, Errno::NOENT) => Program(ProgramError::Missing),
        (Call::Exec, Errno::ACCES) => Program(ProgramError::NotExecutable),
        (Call::Exec, Errno::NOEXEC) => Program(ProgramError::WrongFormat),
        (Call::Fork, Errno::AGAIN) => Diagnosis::Limit(Limit::Pids(report.pid_limit)),
        (Call::Other, Errno::NOSYS) => Seccomp,
        (_, Errno::MFILE | Errno::NOSPC) if is_inotify => Diagnosis::Limit(Limit::Inotify),
        (_, Errno::MFILE | Errno::NFILE) => Diagnosis::Limit(Limit::OpenFiles),
        (Call::Other | Call::Fork, Errno::PERM) if call.capability.is_none() && run.spec.seccomp.is_some() => Seccomp,
        (_, Errno::PERM) if call.capability.is_some() => Capability(call.capability.as_ref()?),
        (_, Errno::ACCES | Errno::PERM) if path(call).is_some() => File(FileError::Denied),
        (_, Errno::ACCES) => Capability(call.capability.as_ref()?),
        (_, Errno::ROFS) => File(FileError::ReadOnly),
        (Call::Other, _) if path(call).is_none() => return None,
        (_, Errno::NOSPC | Errno::DQUOT) => File(FileError::NoSpace),
        (_, Errno::NOENT) if wants_token => File(FileError::NoToken),
        (_, Errno::NOENT) if path(call).is_some() => File(FileError::Missing),
        _ => return None,
    })
}

/// The other container that listened on the port then.
fn listener<'a>(pod: &'a Pod<'a>, run: &Run, call: &FailedCall, port: u16) -> Option<&'a Name> {
    let mut alive = pod.siblings(run).filter(|other| other.end.is_none_or(|end| end > call.last));
    let listens = |other: &&Run| other.facts.listeners.iter().any(|its| its.port == port && its.time <= call.last);
    alive.find(listens).map(|other| &other.spec.name)
}

impl Diagnosis<'_> {
    fn code(self) -> CauseCode {
        match self {
            Self::File(FileError::Missing) => CauseCode::MissingFile,
            Self::File(FileError::NoToken) => CauseCode::TokenNotMounted,
            Self::File(FileError::Denied) => CauseCode::PermissionDenied,
            Self::File(FileError::ReadOnly) => CauseCode::ReadOnlyFilesystem,
            Self::File(FileError::NoSpace) => CauseCode::NoSpace,
            Self::Program(ProgramError::Missing) => CauseCode::MissingProgram,
            Self::Program(ProgramError::NotExecutable) => CauseCode::NotExecutable,
            Self::Program(ProgramError::NoInterpreter) => CauseCode::MissingInterpreter,
            Self::Program(ProgramError::WrongFormat) => CauseCode::WrongExecutableFormat,
            Self::Network(NetworkError::Refused) => CauseCode::ConnectionRefused,
            Self::Network(NetworkError::TimedOut) => CauseCode::ConnectionTimedOut,
            Self::Network(NetworkError::Unreachable) => CauseCode::PeerUnreachable,
            Self::Network(NetworkError::NoSuchName) => CauseCode::NameNotFound,
            Self::Network(NetworkError::DnsUnanswered) => CauseCode::DnsUnanswered,
            Self::Network(NetworkError::PortInUse(_)) => CauseCode::PortInUse,
            Self::Network(NetworkError::PrivilegedPort) => CauseCode::PrivilegedPort,
            Self::Network(NetworkError::NoSuchAddress) => CauseCode::AddressNotAvailable,
            Self::Limit(Limit::OpenFiles) => CauseCode::TooManyOpenFiles,
            Self::Limit(Limit::Inotify) => CauseCode::InotifyLimit,
            Self::Limit(Limit::Pids(_)) => CauseCode::PidLimit,
            Self::Capability(_) => CauseCode::MissingCapability,
            Self::Seccomp => CauseCode::SeccompDenied,
        }
    }
}
