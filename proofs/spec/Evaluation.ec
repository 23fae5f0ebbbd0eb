(* Rules by which `cbv` computes the translated spec on literal inputs. Each is a proved lemma.
   `make proofs` generates Vectors.ec, which uses them, from what the Rust spec returns. *)
require import AllCore Bool IntDiv List StdOrder BitEncoding.
from Jasmin require import JUtils JWord.
require import Prelude.
import BS2Int IntOrder.

(* `cbv` walks over a rule's arguments again each time that it applies the rule, but not over those
   of a recursive operator. *)
op replaced (s : 'a list) (i : int) (y : 'a) : 'a list =
  with s = [] => []
  with s = x :: rest => if i = 0 then y :: rest else x :: replaced rest (i - 1) y.

lemma put_replaced (s : 'a list) i y : put s i y = replaced s i y.
proof.
elim: s i => [|x s ih] i /=; first exact put_empty.
by case (i = 0) => [->|h]; rewrite ?put_cons0 // -ih -put_consS /#.
qed.

hint simplify (range_geq, range_ltn, nseq0_le, nseqS_minus, put_replaced).

(* -------------------------------------------------------------------- *)
op digit (a i : int) : bool = a %/ 2 ^ i %% 2 <> 0.

(* The n-bit number whose bits are f of those of a and b. *)
op bitwise (f : bool -> bool -> bool) (n a b : int) : int =
  bs2int (mkseq (fun i => f (digit a i) (digit b i)) n).

lemma bitwise0 f n a b : n <= 0 => bitwise f n a b = 0.
proof. by move=> h; rewrite /bitwise mkseq0_le // bs2int_nil. qed.

lemma bitwiseS f n a b :
  0 < n =>
  bitwise f n a b = b2i (f (a %% 2 <> 0) (b %% 2 <> 0)) + 2 * bitwise f (n - 1) (a %/ 2) (b %/ 2).
proof.
move=> h; rewrite /bitwise mkseqSr_minus // bs2int_cons /digit /(\o) /=; do 3! congr.
by apply eq_in_mkseq => i [hi _] /=; rewrite addzC exprS // !divz_mul.
qed.

lemma and_zero n a : bitwise (/\) n a 0 = 0.
proof.
elim/natind: n a => [n hn|n hn ih] a; first exact bitwise0.
by rewrite bitwiseS 1:ltzS //= ih.
qed.

lemma digit_mod a n i : 0 <= i < n => digit (a %% 2 ^ n) i = digit a i.
proof.
move=> hi; rewrite /digit modz_pow2_div 1:/# (modz_dvd _ (2 ^ (n - i))) //.
by rewrite -{1}pow2_1 dvdz_exp2l /#.
qed.

lemma digit_bitwise f n a b i :
  0 <= i < n =>
  digit (bitwise f n a b) i = f (digit a i) (digit b i).
proof.
move=> hi; rewrite /bitwise; pose s := mkseq _ n.
have := congr1 (fun t => nth false t i) _ _ (bs2intK s).
by rewrite /= /int2bs {1 3}/s size_mkseq !nth_mkseq 1:/#.
qed.

(* -------------------------------------------------------------------- *)
lemma bit8 a i : 0 <= i < 8 => (W8.of_int a).[i] = digit a i.
proof. by move=> hi; rewrite W8.of_intwE hi -(digit_mod a 8). qed.

lemma bit32 a i : 0 <= i < 32 => (W32.of_int a).[i] = digit a i.
proof. by move=> hi; rewrite W32.of_intwE hi -(digit_mod a 32). qed.

lemma bit64 a i : 0 <= i < 64 => (W64.of_int a).[i] = digit a i.
proof. by move=> hi; rewrite W64.of_intwE hi -(digit_mod a 64). qed.

lemma bit128 a i : 0 <= i < 128 => (W128.of_int a).[i] = digit a i.
proof. by move=> hi; rewrite W128.of_intwE hi -(digit_mod a 128). qed.

lemma xor8 a b : W8.of_int a +^ W8.of_int b = W8.of_int (bitwise (^^) 8 a b).
proof. by apply W8.wordP => i hi; rewrite W8.xorwE !bit8 // digit_bitwise. qed.

lemma and8 a b : W8.of_int a `&` W8.of_int b = W8.of_int (bitwise (/\) 8 a b).
proof. by apply W8.wordP => i hi; rewrite W8.andwE !bit8 // digit_bitwise. qed.

lemma or8 a b : W8.of_int a `|` W8.of_int b = W8.of_int (bitwise (\/) 8 a b).
proof. by apply W8.wordP => i hi; rewrite W8.orwE !bit8 // digit_bitwise. qed.

lemma xor32 a b : W32.of_int a +^ W32.of_int b = W32.of_int (bitwise (^^) 32 a b).
proof. by apply W32.wordP => i hi; rewrite W32.xorwE !bit32 // digit_bitwise. qed.

lemma xor64 a b : W64.of_int a +^ W64.of_int b = W64.of_int (bitwise (^^) 64 a b).
proof. by apply W64.wordP => i hi; rewrite W64.xorwE !bit64 // digit_bitwise. qed.

lemma and64 a b : W64.of_int a `&` W64.of_int b = W64.of_int (bitwise (/\) 64 a b).
proof. by apply W64.wordP => i hi; rewrite W64.andwE !bit64 // digit_bitwise. qed.

lemma or64 a b : W64.of_int a `|` W64.of_int b = W64.of_int (bitwise (\/) 64 a b).
proof. by apply W64.wordP => i hi; rewrite W64.orwE !bit64 // digit_bitwise. qed.

lemma and128 a b : W128.of_int a `&` W128.of_int b = W128.of_int (bitwise (/\) 128 a b).
proof. by apply W128.wordP => i hi; rewrite W128.andwE !bit128 // digit_bitwise. qed.

lemma or128 a b : W128.of_int a `|` W128.of_int b = W128.of_int (bitwise (\/) 128 a b).
proof. by apply W128.wordP => i hi; rewrite W128.orwE !bit128 // digit_bitwise. qed.

lemma eq8 a b : (W8.of_int a = W8.of_int b) = (a %% 2 ^ 8 = b %% 2 ^ 8).
proof. by rewrite W8.to_uint_eq !W8.of_uintK. qed.

lemma eq128 a b : (W128.of_int a = W128.of_int b) = (a %% 2 ^ 128 = b %% 2 ^ 128).
proof. by rewrite W128.to_uint_eq !W128.of_uintK. qed.

lemma not64 a : W64.invw (W64.of_int a) = W64.of_int (-1 - a).
proof. by have := W64.twos_compl (W64.of_int a); rewrite W64.of_intS => ->; ring. qed.

hint simplify (and_zero, bitwise0, bitwiseS, xor8, and8, or8, xor32, xor64, and64, or64, and128,
  or128, eq8, eq128, not64).
hint simplify (W8.shlMP, W32.shlMP, W64.shlMP, W128.shlMP, W8.shrDP, W32.shrDP, W64.shrDP,
  W128.shrDP).
hint simplify (W32.rol_xor, W64.rol_xor, W8.of_intN').
