(* The theorems about the symmetric kernels, from the lemmas about each part of the kernels. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec SymmetricStatements SymmetricBasics Salsa20Words KeccakWords.
require import SymmetricTermination Finalise.
require Salsa20Scalar Salsa20Avx2 Shake256Scalar Shake256Avx2.

(* ---- Scalar ---------------------------------------------------------------------------------- *)
lemma scalar_clear : hoare[Scalar.mctiny_symmetric_scalar__clear_registers : true ==> true].
proof. by []. qed.

lemma scalar_at_most n :
  hoare[Scalar.mctiny_symmetric_scalar__at_most :
    value = W64.of_int n /\ 0 <= n <= limit <= 1280 ==> res = W64.of_int n].
proof. by proc; auto => |> &hr ? ? ?; rewrite ult_small /#. qed.

lemma scalar_xsalsa20_xor : theorem_scalar_xsalsa20_xor.
proof.
move=> mem out inp ks ns lanes len ^ required [apart [? [hlen ?]]].
have hcount : 0 <= lanes * len <= 160 by split => //; apply StdOrder.IntOrder.mulr_ge0 => /#.
conseq (: true ==> true) (: _ ==> xsalsa20_ensures mem Glob.mem out inp ks ns lanes len);
  try (by islossless); try (by move=> |>).
proc; call scalar_clear; call (Salsa20Scalar.xor_lanes_correct mem out inp ks ns (lanes * len) len
  apart hcount hlen).
call (scalar_at_most (lanes * len)); auto => |> *.
by apply (xsalsa20_ensuresP _ _ _ _ _ _ _ _ (64 * (lanes * len))) => // /#.
qed.

lemma scalar_shake256 : theorem_scalar_shake256.
proof.
move=> mem old p count n ^ required [_ [? ?]].
conseq (: true ==> true) (: _ ==> Glob.mem = mem /\ shake256_ensures mem old res p count n);
  try (by islossless); try (by move=> |>).
proc; call scalar_clear; call (Shake256Scalar.lanes_correct mem old p count n required).
call (scalar_at_most n); call (scalar_at_most count); auto => |>.
by move=> _ _; split => [/#|? _ d]; apply shake256_ensuresP.
qed.

lemma scalar_finalise : theorem_scalar_finalise.
proof.
move=> mem old p params e c required.
conseq (: true ==> true) (: _ ==> finalise_ensures mem Glob.mem p params e c res);
  try (by islossless); try (by move=> |>).
by proc; call scalar_clear; call (scalar_hash_error mem p params e c required); auto => |>.
qed.

(* ---- AVX2 ------------------------------------------------------------------------------------ *)
lemma avx2_clear : hoare[Avx2.mctiny_symmetric_avx2__clear_registers : true ==> true].
proof. by []. qed.

lemma avx2_at_most n :
  hoare[Avx2.mctiny_symmetric_avx2__at_most :
    value = W64.of_int n /\ 0 <= n <= limit <= 1280 ==> res = W64.of_int n].
proof. by proc; auto => |> &hr ? ? ?; rewrite ult_small /#. qed.

lemma avx2_xsalsa20_xor : theorem_avx2_xsalsa20_xor.
proof.
move=> mem out inp ks ns lanes len ^ required [apart [? [hlen ?]]].
have hcount : 0 <= lanes * len <= 160 by split => //; apply StdOrder.IntOrder.mulr_ge0 => /#.
conseq (: true ==> true) (: _ ==> xsalsa20_ensures mem Glob.mem out inp ks ns lanes len);
  try (by islossless); try (by move=> |>).
proc; call avx2_clear; call (Salsa20Avx2.xor_lanes_correct mem out inp ks ns (lanes * len) len
  apart hcount hlen).
call (avx2_at_most (lanes * len)); auto => |> *.
by apply (xsalsa20_ensuresP _ _ _ _ _ _ _ _ (512 * div_ceil (lanes * len) 8)) => // /#.
qed.

lemma avx2_shake256 : theorem_avx2_shake256.
proof.
move=> mem old p count n ^ required [_ [? ?]].
conseq (: true ==> true) (: _ ==> Glob.mem = mem /\ shake256_ensures mem old res p count n);
  try (by islossless); try (by move=> |>).
proc; call avx2_clear; call (Shake256Avx2.lanes_correct mem old p count n required).
call (avx2_at_most n); call (avx2_at_most count); auto => |>.
by move=> _ _; split => [/#|? _ d]; apply shake256_ensuresP.
qed.

lemma avx2_finalise : theorem_avx2_finalise.
proof.
move=> mem old p params e c required.
conseq (: true ==> true) (: _ ==> finalise_ensures mem Glob.mem p params e c res);
  try (by islossless); try (by move=> |>).
by proc; call avx2_clear; call (avx2_hash_error mem p params e c required); auto => |>.
qed.
