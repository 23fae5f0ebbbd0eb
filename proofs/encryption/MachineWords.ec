(* What the kernels' idioms on 64-bit words compute. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JModel_x86.
require import Loops.
import IntOrder.

(* ---- Counters and addresses: below 2^60, nothing wraps -------------------------------------- *)

abbrev small (k : int) = 0 <= k < 1152921504606846976.

lemma uint_range (w : W64.t) : 0 <= to_uint w < 18446744073709551616.
proof. by have := W64.to_uint_cmp w. qed.

lemma uint_of k : small k => to_uint (W64.of_int k) = k.
proof. by move=> h; rewrite W64.of_uintK /= /#. qed.

lemma uint_add (w : W64.t) k : small (to_uint w + k) => to_uint (w + W64.of_int k) = to_uint w + k.
proof. by move=> h; rewrite -{1}(W64.to_uintK w) W64.of_intD' uint_of. qed.

lemma uint_mul (w : W64.t) k : small (to_uint w * k) => to_uint (w * W64.of_int k) = to_uint w * k.
proof. by move=> h; rewrite -{1}(W64.to_uintK w) W64.of_intM' uint_of. qed.

lemma uint_sub (a b : W64.t) :
  to_uint (a - b) = to_uint a - to_uint b + if to_uint a < to_uint b then 18446744073709551616 else
    0.
proof. by have := W64.to_uintBb a b false; rewrite b2i0 /= => -> /#. qed.

lemma ult_of (w : W64.t) k : small k => (w \ult W64.of_int k) = (to_uint w < k).
proof. by move=> h; rewrite ultE uint_of. qed.

lemma of_ult (w : W64.t) k : small k => (W64.of_int k \ult w) = (k < to_uint w).
proof. by move=> h; rewrite ultE uint_of. qed.

lemma of_ule (w : W64.t) k : small k => (W64.of_int k \ule w) = (k <= to_uint w).
proof. by move=> h; rewrite uleE uint_of. qed.

lemma mul_bounds (a b a' b' : int) : 0 <= a <= a' => 0 <= b <= b' => 0 <= a * b <= a' * b'.
proof. by move=> ha hb; split => [|_]; [apply mulr_ge0 | apply ler_pmul] => /#. qed.

(* ---- Shifts --------------------------------------------------------------------------------- *)

lemma uint_low3 (w : W64.t) : to_uint (w `&` W64.of_int 7) = to_uint w %% 8.
proof. by have := W64.to_uint_and_mod 3 w. qed.

lemma uint_shift_count (w : W64.t) : to_uint (truncateu8 (w `&` W64.of_int 63)) = to_uint w %% 64.
proof. by rewrite to_uint_truncateu8; have /= -> := W64.to_uint_and_mod 6 w; smt(). qed.

lemma shl_by (w count : W64.t) : w `<<` truncateu8 (count `&` W64.of_int 63)
  = w `<<<` (to_uint count %% 64).
proof. by rewrite /(`<<`) uint_shift_count. qed.

lemma shr_by (w count : W64.t) : w `>>` truncateu8 (count `&` W64.of_int 63)
  = w `>>>` (to_uint count %% 64).
proof. by rewrite /(`>>`) uint_shift_count. qed.

lemma low_byte (w : W64.t) k : 0 <= k < 8 => (truncateu8 w).[k] = w.[k].
proof.
by move=> hk; have := W8u8.bits8_div w 0 _ => //=; rewrite /truncateu8 => <-; rewrite bits8iE.
qed.

lemma keep_low_bits (w : W64.t) spare k :
  0 <= spare < 64 => 0 <= k < 64 =>
  ((w `<<` W8.of_int spare) `>>` W8.of_int spare).[k] = (k < 64 - spare /\ w.[k]).
proof. by move=> hs hk; rewrite W64.shl_shlw // W64.shr_shrw //= /#. qed.

(* The two halves of a word that starts at bit `bit` of an array of words. *)
lemma low_part (w bit : W64.t) k :
  0 <= k < 64 => (w `<<` truncateu8 (bit `&` W64.of_int 63)).[k] = w.[k - to_uint bit %% 64].
proof. by move=> hk; rewrite shl_by /= hk. qed.

lemma high_part (w bit : W64.t) k :
  0 <= k < 64 =>
  ((w `>>` W8.one) `>>` truncateu8 (invw bit `&` W64.of_int 63)).[k]
    = w.[k + 64 - to_uint bit %% 64].
proof.
move=> hk; rewrite shr_by W64.shr_shrw // W64.shrw_add 1,2:/# W64.to_uint_invw /= hk /=.
by congr => /#.
qed.

(* The word with bit `offset` set, or zero if there is no such bit. *)
lemma single_bit (offset : W64.t) k :
  0 <= k < 64 =>
  (if W64.of_int 64 \ule offset then W64.zero
   else W64.one `<<` truncateu8 (offset `&` W64.of_int 63)).[k] = (to_uint offset = k).
proof.
move=> hk; rewrite of_ule // shl_by; have := uint_range offset.
by case (64 <= to_uint offset) => /=; rewrite ?W64.nth_one /#.
qed.

(* ---- Comparisons without a branch ----------------------------------------------------------- *)

lemma borrowE (w : W64.t) k : small k => (W64.subc w (W64.of_int k) false).`1 = (to_uint w < k).
proof. by move=> h; rewrite subcE /borrow_sub uint_of. qed.

lemma add_carryE (w : W64.t) c :
  small (to_uint w + 1) => to_uint (W64.addc w W64.zero c).`2 = to_uint w + b2i c.
proof. by move=> h; rewrite addcE /= uint_add //; smt(uint_range). qed.

lemma compareE (w : W64.t) k : small k => (CMP_64 w (W64.of_int k)).`2 = (to_uint w < k).
proof. by move=> h; rewrite /CMP_64 /rflags_of_aluop /= uint_sub uint_of // /#. qed.

lemma uint_xor_eq0 (a b : W64.t) : (to_uint (a `^` b) = 0) = (to_uint a = to_uint b).
proof. by rewrite -W64.to_uint0 eq_iff -!W64.to_uint_eq W64.WRing.addr_eq0. qed.

lemma uint_xor_byte (a b : W64.t) : to_uint a < 256 => to_uint b < 256 => to_uint (a `^` b) < 256.
proof.
have byte : forall (w : W64.t), to_uint w < 256 <=> w `>>>` 8 = W64.zero.
+ by move=> w; rewrite W64.to_uint_eq W64.to_uint_shr //=; smt(uint_range).
by rewrite !byte -W64.shrw_xor => -> ->.
qed.

lemma is_zeroE (w : W64.t) :
  small (to_uint w) => (w - W64.one) `>>` W8.of_int 63 = W64.of_int (b2i (to_uint w = 0)).
proof.
move=> h; rewrite W64.to_uint_eq W64.shr_div_le // uint_sub (uint_of (b2i _)) 1:/#.
by rewrite (_ : 2 ^ 63 = 9223372036854775808) //= /#.
qed.

(* ---- Parity --------------------------------------------------------------------------------- *)

op parity64 (w : W64.t) (bits : int) : bool = xor_sum (fun k => w.[k]) bits.
op parity256 (w : W256.t) : bool = xor_sum (fun k => w.[k]) 256.

lemma xor_sum_fold f half :
  0 <= half => xor_sum f (2 * half) = xor_sum (fun k => f k ^^ f (half + k)) half.
proof.
by move=> h; rewrite (xor_sum_xor f (fun k => f (half + k))) -xor_sum_add //
  (_ : 2 * half = half + half) 1:/#.
qed.

lemma parity_fold (w : W64.t) i :
  0 <= i < 6 =>
  parity64 (w `^` (w `>>` W8.of_int (32 `|>>` i))) (32 `|>>` i) = parity64 w (64 `|>>` i)
  /\ 32 `|>>` i = 64 `|>>` (i + 1).
proof.
move=> hi; have [# h0 h1 -> <-] /= : 0 < 32 `|>>` i /\ 32 `|>>` i <= 32
  /\ 64 `|>>` i = 2 * (32 `|>>` i) /\ 32 `|>>` i = 64 `|>>` (i + 1).
+ have : i = 0 \/ i = 1 \/ i = 2 \/ i = 3 \/ i = 4 \/ i = 5 by smt().
  by rewrite /(`|>>`) /(`<<`); do 5! (case; first by move=> ->); move=> ->.
rewrite /parity64 xor_sum_fold 1:/# W64.shr_shrw 1:/#; apply eq_xor_sum => k hk /=.
by congr => /#.
qed.

lemma parity_bit (w : W64.t) : parity64 w (64 `|>>` 6) = w.[0].
proof. by rewrite /parity64 /(`|>>`) /(`<<`) /= (xor_sumS _ 0) // xor_sum0. qed.

lemma low_half (w : W256.t) : truncateu128 w = w \bits128 0.
proof. by rewrite bits128_div. qed.

lemma high_half (w : W256.t) : VEXTRACTI128 w W8.one = w \bits128 1.
proof. by rewrite /VEXTRACTI128 W8.nth_one. qed.

(* `at_most` on a value that it need not cut. *)
lemma not_cut (w : W64.t) limit : to_uint w <= limit => small limit =>
  (W64.of_int limit \ult w) = false.
proof. by move=> h hl; rewrite of_ult // /#. qed.
