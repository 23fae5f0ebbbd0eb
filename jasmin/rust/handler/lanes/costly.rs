//! The calls of a costly step, which take one datagram, in the first lane.
//!
//! For query 0 they are those of the module `Wrapper` in `proofs/Statements.ec.in`. The key in its
//! McEliece ciphertext goes into the slot `KemKey` once, and stays there until the answer.

use super::{Lanes, answered};
use crate::handler::costly::{Prepared, Results};
use crate::handler::{Access, AllSteps, Answered, Costly, Fault, Prefix, Refusal};
use mctiny_params::workspace::{Flag, Slot, Step};
use mctiny_params::{Kind, MLKEM_KEY_BYTES, Suite};

fn step_of(query: Prepared) -> (Step, Kind) {
    match query.step {
        Costly::Open if query.suite == Suite::Plain => (Step::PlainOpen, Kind::Open),
        Costly::Open => (Step::HybridOpen, Kind::Open),
        Costly::Reopen => (Step::Reopen, Kind::Reopen),
        Costly::Offer => (Step::Offer, Kind::Offer),
        Costly::Deposit => (Step::Deposit, Kind::Deposit),
        Costly::Combine => (Step::Combine, Kind::Combine),
    }
}

impl Lanes {
    fn name_client(&mut self, query: Prepared, flags: u32) -> Result<(), Fault> {
        self.records.run_one(Step::NameClient, query.datagram, flags)?;
        let client = query.server.clients.nearest(self.records.lane(0).get(Slot::Digest, 0));
        self.named_client = client.ok_or(Fault::BadQuery)?;
        Ok(())
    }

    fn run_costly(&mut self, query: Prepared, flags: u32) -> Result<(), Fault> {
        match (query.step, query.server.access) {
            (Costly::Open, Access::SharedKey) => self.load_client(query.server, 0, 0),
            (Costly::Open, Access::NamedKeys) => {
                self.load_client(query.server, 0, self.named_client)
            }
            _ => {}
        }
        self.records.run_one(step_of(query).0, query.datagram, flags)
    }
}

impl AllSteps for Lanes {
    fn ask(&mut self, query: Prepared) -> Result<(), Refusal> {
        let flags = self.start(query.server);
        if let Some(key) = query.mceliece_key {
            if !self.records.decapsulate(key, query.datagram) {
                return Err(Refusal::BadCiphertext);
            }
            if query.server.access == Access::NamedKeys {
                self.name_client(query, flags).map_err(Refusal::Fault)?;
            }
        }
        self.run_costly(query, flags | Flag::Asking as u32).map_err(Refusal::Fault)
    }

    fn arguments(&mut self) -> (&mut [u8], &mut [u8]) {
        self.records.lane(0).question()
    }

    fn answer_costly(
        &mut self,
        query: Prepared,
        fresh: &Prefix,
        results: &Results,
    ) -> Result<Answered<'_>, Fault> {
        let (flags, (_, kind)) = (self.start(query.server), step_of(query));
        let mut record = self.records.lane(0);
        record.put(Slot::Fresh, fresh);
        record.put(Slot::Seed, results.seed.expose());
        record.put(Slot::Shared, results.shared.expose());
        if query.step != Costly::Open {
            record.put(Slot::KemKey, results.kem_key.expose());
            record.put(Slot::ServerKey, &results.server_key);
            record.text[..MLKEM_KEY_BYTES].copy_from_slice(results.mlkem_key.expose());
        }
        self.run_costly(query, flags)?;
        Ok(answered(self.records.lane(0), kind, self.params.reply_bytes(kind)))
    }

    fn wipe(&mut self) {
        self.named_client = 0;
        self.records.wipe();
    }
}
