//! DNS names that get no answer. A question is a failure until its answer says otherwise.

use aya_ebpf::macros::fentry;
use aya_ebpf::programs::FEntryContext;
use podvitals_abi::{Call, Field, Lane};

use crate::errno::{IO, NOENT, TIMEDOUT};
use crate::kernel::{Access, Probed, Struct, Typed, read_string};
use crate::recorder::{Author, Draft};

const PORT: u16 = 53;
/// From the UDP header to the name that is asked for.
const NAME_OFFSET: usize = 20;
/// Resolvers ask for IPv6 addresses too, and some servers answer those wrongly.
const TYPE_A: u16 = 1;
const NO_SUCH_NAME: u16 = 3;
const LABEL_BYTES: usize = 40;

#[fentry]
fn ip_send_skb(context: FEntryContext) {
    on_packet(Author::Query, Struct::at(context.arg(1)));
}

#[fentry]
fn ip6_send_skb(context: FEntryContext) {
    on_packet(Author::Query6, Struct::at(context.arg(0)));
}

#[fentry]
fn skb_consume_udp(context: FEntryContext) {
    on_packet(Author::Answer, Struct::at(context.arg(1)));
}

fn on_packet(author: Author, packet: Struct<Typed>) -> Option<()> {
    let (is_answer, start) = (matches!(author, Author::Answer), packet.get::<u16>(Field::PacketTransport));
    let udp = (packet.probed().get::<u64>(Field::PacketHead) + u64::from(start)) as *const u8;
    // The ports, and after the rest of the UDP header and the query's ID, its flags and the number of questions.
    let [source, destination, _, _, _, flags, questions] = Probed::read::<[u16; 7]>(udp).map(u16::from_be);
    let draft = Draft::of(author).filter(|_| if is_answer { source == PORT } else { destination == PORT })?;
    let container = draft.identify(false)?;
    let errno = match flags & 0xf {
        _ if !is_answer => TIMEDOUT,
        0 => 0,
        NO_SUCH_NAME => NOENT,
        _ => IO,
    };
    draft.begin(Call::Resolve, errno);
    let length = read_string(udp.wrapping_add(NAME_OFFSET), draft.text());
    let end = usize::from(start) + NAME_OFFSET + length + 3;
    if questions != 1 || end > packet.get::<u32>(Field::PacketTail) as usize {
        // The answer is in pages of its own. It may be any name's, so none is known to have failed.
        if is_answer {
            draft.recover(Lane::Names.places(), |failure| failure.errno == TIMEDOUT);
        }
        return None;
    }
    if u16::from_be(Probed::read(udp.wrapping_add(NAME_OFFSET + length + 1))) != TYPE_A {
        return None;
    }
    // The search path makes many names of one, all with its first label.
    let text = draft.text();
    let label = text.iter().take(LABEL_BYTES.min(usize::from(text[0]) + 1));
    let key = label.fold(0, |hash: u64, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3));
    (draft.failure.key, draft.failure.detail) = (key, length as u64);
    if errno == 0 {
        draft.recover(Lane::Names.places(), |failure| failure.key == key);
    } else {
        draft.record(Lane::Names, container);
    }
    Some(())
}
