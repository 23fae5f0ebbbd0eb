(* Closed forms of spec/src/bytes.rs. *)
require import AllCore Bool IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Loops.

lemma concatE a b : concat a b = a ++ b.
proof. by []. qed.

lemma key_atE bytes start : key_at bytes start = mkseq (fun i => nth witness bytes (start + i)) 32.
proof. by rewrite /key_at /=; apply for_range_fill; rewrite ?size_nseq. qed.

lemma size_key_at bytes start : size (key_at bytes start) = 32.
proof. by rewrite key_atE size_mkseq. qed.

lemma xorE a b : xor a b = mkseq (fun i => nth witness a i +^ nth witness b i) (size a).
proof.
rewrite /xor /=; apply for_range_fill; rewrite ?size_nseq //= => i s hi _ _.
by rewrite nth_subrange.
qed.

lemma size_xor a b : size (xor a b) = size a.
proof. by rewrite xorE size_mkseq; smt(size_ge0). qed.

(* -------------------------------------------------------------------- *)
lemma byte_of_word (w : W64.t) k : (W8.of_int (W64.to_uint w)).[k] = (0 <= k < 8 /\ w.[k]).
proof.
have := W8u8.bits8_div w 0 _ => //= <-.
by case (0 <= k < 8) => hk; [rewrite bits8iE | rewrite W8.get_out].
qed.

lemma word_of_byte (b : W8.t) k : (W64.of_int (W8.to_uint b)).[k] = b.[k].
proof. by have := W8u8.zeroextu64_bit b k; rewrite /zeroextu64 => ->; smt(W8.get_out). qed.

lemma integer_at_bit bytes start len k :
  0 <= len <= 8 =>
  (integer_at bytes start len).[k]
  = (0 <= k < 8 * len /\ (nth witness bytes (start + k %/ 8)).[k %% 8]).
proof.
move=> hl; rewrite /integer_at /=.
apply (for_range_inv (fun i (w : W64.t) =>
  w.[k] = (0 <= k < 8 * i /\ (nth witness bytes (start + k %/ 8)).[k %% 8]))) => /=; 1,2: smt().
move=> i w hi ->; rewrite word_of_byte; case (0 <= k - 8 * i < 8) => hk.
+ by have [-> ->] : k %/ 8 = i /\ k %% 8 = k - 8 * i; smt().
by rewrite (W8.get_out _ (k - 8 * i)) /#.
qed.

lemma integer_at_byte bytes start len i :
  0 <= len <= 8 => 0 <= i < 8 =>
  integer_at bytes start len \bits8 i = if i < len then nth witness bytes (start + i) else W8.zero.
proof.
move=> hl hi; apply W8.wordP => k hk; rewrite bits8iE // integer_at_bit //.
have [-> ->] : (i * 8 + k) %/ 8 = i /\ (i * 8 + k) %% 8 = k by smt().
by case (i < len) => /= /#.
qed.

lemma integer_bytesE w len : integer_bytes w len = mkseq (fun i => w \bits8 i) len.
proof.
rewrite /integer_bytes /=; apply for_range_fill; rewrite ?size_nseq //= => i s hi _ _.
by congr; apply W8.wordP => k hk; rewrite byte_of_word bits8iE //= /#.
qed.

(* -------------------------------------------------------------------- *)
lemma bitE bytes k : bit bytes k = (k < 8 * size bytes /\ (nth witness bytes (k %/ 8)).[k %% 8]).
proof.
rewrite /bit; congr; first smt().
pose b := nth _ _ _; rewrite eq_iff W8.wordP; split => [/(_ 0 _) //|h i hi] /=.
+ by rewrite W8.nth_one /=; case b.[k %% 8].
by rewrite W8.nth_one /#.
qed.

lemma bit_nth bytes i k :
  0 <= i < size bytes => 0 <= k < 8 => (nth witness bytes i).[k] = bit bytes (8 * i + k).
proof. by move=> hi hk; rewrite bitE /#. qed.

lemma bit_out bytes k : 8 * size bytes <= k => bit bytes k = false.
proof. by rewrite bitE /#. qed.

(* Two byte strings of one length with the same bits are equal. *)
lemma eq_from_bit a b :
  size a = size b => (forall k, 0 <= k < 8 * size a => bit a k = bit b k) => a = b.
proof.
move=> hs h; apply (eq_from_nth witness) => // i hi; apply W8.wordP => k hk.
by rewrite !bit_nth -?hs // h /#.
qed.

lemma bit_cat a b k : bit (a ++ b) k = if k < 8 * size a then bit a k else bit b (k - 8 * size a).
proof. by rewrite !bitE size_cat nth_cat; smt(size_ge0). qed.

lemma bit_chunks (f : int -> W8.t list) len n i k :
  (forall i, 0 <= i < n => size (f i) = len) => 0 <= i < n => 0 <= k < 8 * len =>
  bit (flatten (mkseq f n)) (8 * len * i + k) = bit (f i) k.
proof.
move=> h hi hk; rewrite !bitE (size_chunks f len) 1:/# // h //.
have -> : 8 * len * i = len * i * 8 by ring.
rewrite divzMDl // modzMDl (nth_chunks _ f len) // 1:/#.
have : len * (i + 1) <= len * n by apply StdOrder.IntOrder.ler_wpmul2l => /#.
smt().
qed.

lemma size_pack bits : size (pack bits) = div_ceil (size bits) 8.
proof.
rewrite /pack /=; apply (for_range_keeps (fun (s : W8.t list) =>
  size s = div_ceil (size bits) 8)) => /=.
+ by rewrite size_nseq /div_ceil; smt(size_ge0).
by move=> i s _; rewrite size_put.
qed.

lemma byte_of_bool b k : (W8.of_int (b2i b)).[k] = (b /\ k = 0).
proof. by case b; rewrite /b2i //= W8.nth_one. qed.

lemma bit_pack bits k : 0 <= k => bit (pack bits) k = nth false bits k.
proof.
move=> hk; rewrite bitE size_pack /div_ceil.
case (k < 8 * ((size bits + 8 - 1) %/ 8)) => hin /=; last by rewrite nth_out /#.
have := size_ge0 bits => hs; pose bytes := pack bits.
suff: size bytes = div_ceil (size bits) 8
  /\ (nth witness bytes (k %/ 8)).[k %% 8] = (k < size bits /\ nth false bits k) by smt(nth_out).
rewrite /bytes /pack /=.
apply (for_range_inv (fun i (s : W8.t list) => size s = div_ceil (size bits) 8
  /\ (nth witness s (k %/ 8)).[k %% 8] = (k < i /\ nth false bits k))) => //=; rewrite /div_ceil.
+ by rewrite size_nseq nth_nseq /= /#.
move=> i s hi [hsize ih]; rewrite size_put nth_put 1:/# (nth_change_dfl false witness bits) //.
case (i %/ 8 = k %/ 8) => [same|]; last by rewrite ih /#.
rewrite same /= byte_of_bool ih hsize /=; case (k = i) => [->|]; smt().
qed.

(* Most of the spec's bit strings have the form `pack (mkseq f n)`. *)
lemma size_packed f n : 0 <= n => size (pack (mkseq f n)) = div_ceil n 8.
proof. by move=> hn; rewrite size_pack size_mkseq /#. qed.

lemma bit_packed f n k : 0 <= k => bit (pack (mkseq f n)) k = (k < n /\ f k).
proof. by move=> hk; rewrite bit_pack // nth_mkseq_if /#. qed.

lemma bit_sliceE bytes start len :
  bit_slice bytes start len = pack (mkseq (fun k => bit bytes (start + k)) len).
proof. by rewrite /bit_slice /=; congr; apply for_range_fill; rewrite ?size_nseq. qed.

lemma size_bit_slice bytes start len :
  0 <= len => size (bit_slice bytes start len) = div_ceil len 8.
proof. by rewrite bit_sliceE; apply size_packed. qed.

lemma bit_bit_slice bytes start len k :
  0 <= k => bit (bit_slice bytes start len) k = (k < len /\ bit bytes (start + k)).
proof. by move=> hk; rewrite bit_sliceE bit_packed. qed.

lemma padding_is_zeroE bytes len : padding_is_zero bytes len <=> forall k, len <= k => !bit bytes k.
proof. by rewrite /padding_is_zero /= (for_range_all (fun k => !bit bytes k)) //; smt(bit_out). qed.
