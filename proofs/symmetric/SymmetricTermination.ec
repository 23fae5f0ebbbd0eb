(* The symmetric kernels terminate, on any arguments. Every loop has a counter, and `islossless`
   leaves a procedure's loops as goals, from last to first. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import SymmetricStatements.

lemma counts_up (w bound : W64.t) : w \ult bound => W64.to_uint (w + W64.one) = W64.to_uint w + 1.
proof. by rewrite W64.ultE => h; rewrite W64.to_uintD_small //=; have /= := W64.to_uint_cmp bound; smt(). qed.

lemma bound_small n : 0 <= n <= 160 => W64.to_uint (W64.of_int n) = n.
proof. by move=> h; rewrite W64.to_uint_small //= /#. qed.

(* ---- Scalar ---------------------------------------------------------------------------------- *)
lemma scalar_clear_general_registers_ends : islossless Scalar.mctiny_symmetric_scalar__clear_general_registers.
proof. by islossless; while true (inc - i); auto => /#. qed.
hint exact lossless : scalar_clear_general_registers_ends.

lemma scalar_compare_tags_ends : islossless Scalar.mctiny_symmetric_scalar__compare_tags.
proof. by islossless; while true (lane - inc); auto => /#. qed.
hint exact lossless : scalar_compare_tags_ends.

lemma scalar_salsa20_rounds_ends : islossless Scalar.mctiny_symmetric_scalar__salsa20_rounds.
proof.
islossless.
while true (10 - W64.to_uint round) => [?|]; last by auto; smt(W64.ultE bound_small).
wp; conseq (: _ ==> true); first smt(counts_up).
islossless.
while true (2 - by_rows) => [?|]; last by auto => /#.
wp; conseq (: _ ==> true) => [/#|]; islossless.
while true (4 - q) => [?|]; last by auto => /#.
wp; conseq (: _ ==> true) => [/#|].
by islossless; (while true (4 - i) => [?|]); inline *; auto => /#.
qed.
hint exact lossless : scalar_salsa20_rounds_ends.

lemma scalar_hsalsa20_ends : islossless Scalar.mctiny_symmetric_scalar__hsalsa20.
proof. by islossless; (while true (16 - i) => [?|]); inline *; auto => /#. qed.
hint exact lossless : scalar_hsalsa20_ends.

lemma scalar_salsa20_block_ends : islossless Scalar.mctiny_symmetric_scalar__salsa20_block.
proof. by islossless; (while true (16 - i) => [?|]); inline *; auto => /#. qed.
hint exact lossless : scalar_salsa20_block_ends.

lemma scalar_xsalsa20_xor_lanes_ends : islossless Scalar.mctiny_symmetric_scalar__xsalsa20_xor_lanes.
proof.
islossless.
+ while true (W64.to_uint total - W64.to_uint block) => [?|]; last by auto; smt(W64.ultE bound_small).
  wp; conseq (: _ ==> true); first smt(counts_up).
  by islossless; (while true (8 - i) => [?|]); inline *; auto => /#.
+ by while true (4 - i) => [?|]; inline *; auto => /#.
by while true (16 - i) => [?|]; inline *; auto => /#.
qed.
hint exact lossless : scalar_xsalsa20_xor_lanes_ends.

lemma scalar_rho_offset_ends : islossless Scalar.mctiny_symmetric_scalar__rho_offset.
proof. by islossless; while true (24 - t); auto => /#. qed.
hint exact lossless : scalar_rho_offset_ends.

lemma scalar_keccak_f_ends : islossless Scalar.mctiny_symmetric_scalar__keccak_f.
proof.
islossless.
while true (24 - W64.to_uint round) => [?|]; last by auto; smt(W64.ultE bound_small).
wp; conseq (: _ ==> true); first smt(counts_up).
islossless.
+ while true (5 - y) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|].
  by islossless; (while true (5 - x) => [?|]); inline *; auto => /#.
+ while true (5 - x) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|]; islossless.
  while true (5 - y) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|]; islossless.
while true (5 - x) => [?|]; last by auto => /#.
wp; conseq (: _ ==> true) => [/#|].
by islossless; (while true (5 - y) => [?|]); inline *; auto => /#.
qed.
hint exact lossless : scalar_keccak_f_ends.

lemma scalar_shake256_lanes_ends : islossless Scalar.mctiny_symmetric_scalar__shake256_lanes.
proof.
islossless.
while true (4 - W64.to_uint lane) => [?|]; last by auto; smt(W64.ultE bound_small).
wp; conseq (: _ ==> true); first smt(counts_up).
islossless.
+ by while true (4 - i) => [?|]; inline *; auto => /#.
+ while true (160 - W64.to_uint at) => [z|]; last by auto; smt(W64.ultE bound_small).
  conseq (: true ==> true) (: _ ==> 160 - W64.to_uint at < z); try (by islossless); try (by move=> |>).
  seq 5 : (160 - W64.to_uint at < z); last by conseq (: _ ==> true).
  by inline *; auto; smt(counts_up W64.ultE bound_small).
by while true (25 - i) => [?|]; inline *; auto => /#.
qed.
hint exact lossless : scalar_shake256_lanes_ends.

lemma scalar_hash_error_ends : islossless Scalar.mctiny_symmetric_scalar__hash_error.
proof. by islossless; (while true (max 4 inc - i) => [?|]); inline *; auto => /#. qed.
hint exact lossless : scalar_hash_error_ends.

(* ---- AVX2 ------------------------------------------------------------------------------------ *)
lemma avx2_clear_general_registers_ends : islossless Avx2.mctiny_symmetric_avx2__clear_general_registers.
proof. by islossless; while true (inc - i); auto => /#. qed.
hint exact lossless : avx2_clear_general_registers_ends.

lemma avx2_clear_vector_registers_ends : islossless Avx2.mctiny_symmetric_avx2__clear_vector_registers.
proof. by islossless; while true (16 - i); auto => /#. qed.
hint exact lossless : avx2_clear_vector_registers_ends.

lemma avx2_compare_tags_ends : islossless Avx2.mctiny_symmetric_avx2__compare_tags.
proof. by islossless; while true (8 - lane); auto => /#. qed.
hint exact lossless : avx2_compare_tags_ends.

lemma avx2_transpose_ends : islossless Avx2.mctiny_symmetric_avx2__transpose.
proof.
islossless.
+ by while true (4 - i) => [?|]; inline *; auto => /#.
+ while true (2 - i) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|].
  by islossless; (while true (2 - j) => [?|]); inline *; auto => /#.
by while true (4 - i) => [?|]; inline *; auto => /#.
qed.
hint exact lossless : avx2_transpose_ends.

lemma avx2_two_quarter_rounds_ends : islossless Avx2.mctiny_symmetric_avx2__two_quarter_rounds.
proof.
islossless.
while true (4 - i) => [?|]; last by auto => /#.
wp; conseq (: _ ==> true) => [/#|]; islossless.
while true (inc - q) => [?|]; last by auto => /#.
wp; conseq (: _ ==> true) => [/#|]; islossless.
qed.
hint exact lossless : avx2_two_quarter_rounds_ends.

lemma avx2_salsa20_rounds_ends : islossless Avx2.mctiny_symmetric_avx2__salsa20_rounds.
proof.
islossless.
+ by while true (16 - i) => [?|]; inline *; auto => /#.
+ while true (10 - W64.to_uint round) => [?|]; last by auto; smt(W64.ultE bound_small).
  wp; conseq (: _ ==> true); first smt(counts_up).
  islossless.
  while true (2 - by_rows) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|].
  by islossless; (while true (2 - i) => [?|]); inline *; auto => /#.
+ by while true (16 - i) => [?|]; inline *; auto => /#.
by while true (4 - i) => [?|]; inline *; auto => /#.
qed.
hint exact lossless : avx2_salsa20_rounds_ends.

lemma avx2_hsalsa20_ends : islossless Avx2.mctiny_symmetric_avx2__hsalsa20.
proof. by islossless; (while true (8 - i) => [?|]); inline *; auto => /#. qed.
hint exact lossless : avx2_hsalsa20_ends.

lemma avx2_salsa20_blocks_ends : islossless Avx2.mctiny_symmetric_avx2__salsa20_blocks.
proof.
islossless.
+ while true (2 - half) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|].
  by islossless; (while true (8 - i) => [?|]); inline *; auto => /#.
+ by while true (inc - i) => [?|]; inline *; auto => /#.
by while true (4 - i) => [?|]; inline *; auto => /#.
qed.
hint exact lossless : avx2_salsa20_blocks_ends.

lemma avx2_xsalsa20_xor_lanes_ends : islossless Avx2.mctiny_symmetric_avx2__xsalsa20_xor_lanes.
proof.
islossless.
+ while true (W64.to_uint runs - W64.to_uint run) => [?|]; last by auto; smt(W64.ultE bound_small).
  wp; conseq (: _ ==> true); first smt(counts_up).
  by islossless; (while true (16 - i) => [?|]); inline *; auto => /#.
+ by while true (16 - i) => [?|]; inline *; auto => /#.
by while true (inc - i) => [?|]; inline *; auto => /#.
qed.
hint exact lossless : avx2_xsalsa20_xor_lanes_ends.

lemma avx2_rho_offset_ends : islossless Avx2.mctiny_symmetric_avx2__rho_offset.
proof. by islossless; while true (24 - t); auto => /#. qed.
hint exact lossless : avx2_rho_offset_ends.

lemma avx2_keccak_f_ends : islossless Avx2.mctiny_symmetric_avx2__keccak_f.
proof.
islossless.
while true (24 - W64.to_uint round) => [?|]; last by auto; smt(W64.ultE bound_small).
wp; conseq (: _ ==> true); first smt(counts_up).
islossless.
+ while true (5 - y) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|].
  by islossless; (while true (5 - x) => [?|]); inline *; auto => /#.
+ while true (5 - y) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|]; islossless.
  while true (5 - x) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|]; islossless.
+ by while true (5 - x) => [?|]; inline *; auto => /#.
while true (5 - x) => [?|]; last by auto => /#.
wp; conseq (: _ ==> true) => [/#|].
by islossless; (while true (5 - y) => [?|]); inline *; auto => /#.
qed.
hint exact lossless : avx2_keccak_f_ends.

lemma avx2_gather_ends : islossless Avx2.mctiny_symmetric_avx2__gather.
proof. by islossless; (while true (4 - lane) => [?|]); inline *; auto => /#. qed.
hint exact lossless : avx2_gather_ends.

lemma avx2_shake256_lanes_ends : islossless Avx2.mctiny_symmetric_avx2__shake256_lanes.
proof.
islossless.
+ while true (4 - lane) => [?|]; last by auto => /#.
  wp; conseq (: _ ==> true) => [/#|].
  by islossless; (while true (4 - i) => [?|]); inline *; auto => /#.
+ while true (160 - W64.to_uint at) => [z|]; last by auto; smt(W64.ultE bound_small).
  conseq (: true ==> true) (: _ ==> 160 - W64.to_uint at < z); try (by islossless); try (by move=> |>).
  seq 2 : (160 - W64.to_uint at < z); last by conseq (: _ ==> true).
  by sp; if; (wp; call (: true ==> true); first by []); auto; smt(counts_up W64.ultE bound_small).
by while true (25 - i) => [?|]; inline *; auto => /#.
qed.
hint exact lossless : avx2_shake256_lanes_ends.

lemma avx2_hash_error_ends : islossless Avx2.mctiny_symmetric_avx2__hash_error.
proof. by islossless; (while true (max 4 inc - i) => [?|]); inline *; auto => /#. qed.
hint exact lossless : avx2_hash_error_ends.
