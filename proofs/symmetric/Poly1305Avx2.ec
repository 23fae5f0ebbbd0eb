(* jasmin/src/avx2/poly1305.jinc *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec SymmetricStatements Poly1305Spec Poly1305Scalar.

lemma avx2_poly1305_lanes mem old k m count step n :
  poly1305_requires k m count step n =>
  phoare[Avx2.mctiny_symmetric_avx2__poly1305_lanes :
    Glob.mem = mem
    /\ arg = (old, W64.of_int k, W64.of_int m, W64.of_int count, W64.of_int step, W64.of_int n)
    ==> Glob.mem = mem /\ poly1305_ensures mem k m count step n res] = 1%r.
proof. by move=> h; proc; call (avx2_poly1305_each mem old k m count step n h); auto. qed.
