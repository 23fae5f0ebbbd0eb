(* The symmetric kernels as the packet handler calls them, without an export around them. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec SymmetricStatements BoxStatements SymmetricTermination.
require import Salsa20Words KeccakWords.
require Salsa20Scalar Salsa20Avx2 Shake256Scalar Shake256Avx2 Poly1305Scalar Poly1305Avx2.
require BoxScalar BoxAvx2.

(* ---- Scalar -----------------------------------------------------------------------------------
   *)

lemma scalar_hashes mem old p c n :
  hoare[Scalar.mctiny_symmetric_scalar__shake256_lanes :
    Glob.mem = mem /\ arg = (old, W64.of_int p, W64.of_int c, W64.of_int n)
    /\ shake256_requires p c n ==> shake256_ensures mem old res p c n].
proof.
case @[ambient] (shake256_requires p c n) => required; last by exfalso => /#.
conseq (Shake256Scalar.lanes_correct mem old p c n required) => // _ _ digests.
by apply shake256_ensuresP => /#.
qed.

lemma scalar_xors mem q p ks ns c b :
  hoare[Scalar.mctiny_symmetric_scalar__xsalsa20_xor_lanes :
    Glob.mem = mem /\ arg = (W64.of_int q, W64.of_int p, ks, ns, W64.of_int (c * b), W64.of_int b)
    /\ xsalsa20_requires q p c b ==> xsalsa20_ensures mem Glob.mem q p ks ns c b].
proof.
case @[ambient] (xsalsa20_requires q p c b) => required; last by exfalso => /#.
have [apart [? [blocks ?]]] := required.
have total : 0 <= c * b <= 160 by split => //; apply StdOrder.IntOrder.mulr_ge0 => /#.
conseq (Salsa20Scalar.xor_lanes_correct mem q p ks ns (c * b) b apart total blocks) => // _ _ mem'.
by apply xsalsa20_ensuresP => // /#.
qed.

lemma scalar_seals mem old p ks ns c n :
  hoare[Scalar.mctiny_symmetric_scalar__seal_lanes :
    Glob.mem = mem /\ arg = (old, W64.of_int p, ks, ns, W64.of_int c, W64.of_int n)
    /\ box_requires p c n ==> seal_ensures mem Glob.mem p ks ns c n res].
proof.
case @[ambient] (box_requires p c n) => required; last by exfalso => /#.
by conseq (BoxScalar.scalar_seal_lanes mem old p ks ns c n required).
qed.

lemma scalar_opens mem ts p ks ns c n :
  hoare[Scalar.mctiny_symmetric_scalar__open_lanes :
    Glob.mem = mem /\ arg = (ts, W64.of_int p, ks, ns, W64.of_int c, W64.of_int n)
    /\ box_requires p c n ==> open_ensures mem Glob.mem p ks ns c n ts res].
proof.
case @[ambient] (box_requires p c n) => required; last by exfalso => /#.
by conseq (BoxScalar.scalar_open_lanes mem ts p ks ns c n required).
qed.

lemma scalar_key_room_ends : islossless Scalar.mctiny_symmetric_scalar__clear_key_room.
proof.
proc; while true (W64.to_uint lanes - W64.to_uint lane) => [z|]; last by auto; smt(W64.ultE).
by inline; wp; while true (inc - i); auto; smt(counts_up).
qed.

hint exact lossless : scalar_key_room_ends Poly1305Scalar.scalar_each_ends.

lemma scalar_seal_lanes_ends : islossless Scalar.mctiny_symmetric_scalar__seal_lanes.
proof. by islossless. qed.

lemma scalar_open_lanes_ends : islossless Scalar.mctiny_symmetric_scalar__open_lanes.
proof. by islossless; while true (inc - i); auto => /#. qed.

(* ---- AVX2 -------------------------------------------------------------------------------------
   *)

lemma avx2_hashes mem old p c n :
  hoare[Avx2.mctiny_symmetric_avx2__shake256_lanes :
    Glob.mem = mem /\ arg = (old, W64.of_int p, W64.of_int c, W64.of_int n)
    /\ shake256_requires p c n ==> shake256_ensures mem old res p c n].
proof.
case @[ambient] (shake256_requires p c n) => required; last by exfalso => /#.
conseq (Shake256Avx2.lanes_correct mem old p c n required) => // _ _ digests.
by apply shake256_ensuresP => /#.
qed.

lemma avx2_xors mem q p ks ns c b :
  hoare[Avx2.mctiny_symmetric_avx2__xsalsa20_xor_lanes :
    Glob.mem = mem /\ arg = (W64.of_int q, W64.of_int p, ks, ns, W64.of_int (c * b), W64.of_int b)
    /\ xsalsa20_requires q p c b ==> xsalsa20_ensures mem Glob.mem q p ks ns c b].
proof.
case @[ambient] (xsalsa20_requires q p c b) => required; last by exfalso => /#.
have [apart [? [blocks ?]]] := required.
have total : 0 <= c * b <= 160 by split => //; apply StdOrder.IntOrder.mulr_ge0 => /#.
conseq (Salsa20Avx2.xor_lanes_correct mem q p ks ns (c * b) b apart total blocks) => // _ _ mem'.
by apply xsalsa20_ensuresP => // /#.
qed.

lemma avx2_seals mem old p ks ns c n :
  hoare[Avx2.mctiny_symmetric_avx2__seal_lanes :
    Glob.mem = mem /\ arg = (old, W64.of_int p, ks, ns, W64.of_int c, W64.of_int n)
    /\ box_requires p c n ==> seal_ensures mem Glob.mem p ks ns c n res].
proof.
case @[ambient] (box_requires p c n) => required; last by exfalso => /#.
by conseq (BoxAvx2.avx2_seal_lanes mem old p ks ns c n required).
qed.

lemma avx2_opens mem ts p ks ns c n :
  hoare[Avx2.mctiny_symmetric_avx2__open_lanes :
    Glob.mem = mem /\ arg = (ts, W64.of_int p, ks, ns, W64.of_int c, W64.of_int n)
    /\ box_requires p c n ==> open_ensures mem Glob.mem p ks ns c n ts res].
proof.
case @[ambient] (box_requires p c n) => required; last by exfalso => /#.
by conseq (BoxAvx2.avx2_open_lanes mem ts p ks ns c n required).
qed.

lemma avx2_key_room_ends : islossless Avx2.mctiny_symmetric_avx2__clear_key_room.
proof.
proc; while true (W64.to_uint lanes - W64.to_uint lane) => [z|]; last by auto; smt(W64.ultE).
by inline; wp; while true (inc - i); auto; smt(counts_up).
qed.

lemma avx2_each_ends : islossless Avx2.mctiny_symmetric_avx2__poly1305_each.
proof.
have same : equiv[Avx2.mctiny_symmetric_avx2__poly1305_each
  ~ Scalar.mctiny_symmetric_scalar__poly1305_each : ={arg, Glob.mem} ==> ={res}] by sim.
by conseq same Poly1305Scalar.scalar_each_ends => // &1 _; exists Glob.mem{1} arg{1}.
qed.

hint exact lossless : avx2_key_room_ends avx2_each_ends Poly1305Avx2.poly1305_four_ends.

lemma avx2_seal_lanes_ends : islossless Avx2.mctiny_symmetric_avx2__seal_lanes.
proof. by islossless. qed.

lemma avx2_open_lanes_ends : islossless Avx2.mctiny_symmetric_avx2__open_lanes.
proof. by islossless; while true (inc - i); auto => /#. qed.
