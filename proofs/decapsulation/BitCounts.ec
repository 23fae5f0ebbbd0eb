(* Counting the ones of a 64-bit word, by adding neighbouring fields of doubling widths. *)
require import AllCore IntDiv List StdOrder StdBigop.
from Jasmin require import JModel_x86.
import IntOrder Bigint BIA.

op digit_bit (x k : int) : bool = x %/ 2 ^ k %% 2 <> 0.

lemma word_digit x k : 0 <= k < 64 => (W64.of_int x).[k] = digit_bit x k.
proof.
move=> hk; rewrite W64.of_intwE hk /W64.int_bit modz_pow2_div 1:/# modz_dvd //.
by apply (dvdz_exp2l 2 1) => /#.
qed.

lemma joined_digit a b s k :
  0 <= s => 0 <= k => 0 <= a < 2 ^ s =>
  digit_bit (a + b * 2 ^ s) k = if k < s then digit_bit a k else digit_bit b (k - s).
proof.
move=> hs hk ha; rewrite /digit_bit; have ? := gt0_pow2 k; have ? := gt0_pow2 s.
case (k < s) => low.
+ have -> : b * 2 ^ s = b * 2 ^ (s - k - 1) * 2 * 2 ^ k.
  + by rewrite (mulzA b) -exprSr 1:/# mulzA -exprD_nneg /#.
  by rewrite divzMDr 1:/# modzMDl.
rewrite (_ : 2 ^ k = 2 ^ s * 2 ^ (k - s)) 1:-exprD_nneg 1..3:/#.
by rewrite divz_mulp 1,2:gt0_pow2 divzMDr 1:/# (pdiv_small a).
qed.

lemma high_digit a s k : 0 <= s <= k => 0 <= a < 2 ^ s => !digit_bit a k.
proof.
move=> hs ha; have /= -> := joined_digit a 0 s k _ _ ha; 1,2: smt().
by rewrite ifF 1:/# /digit_bit.
qed.

(* The number with `len` fields of s bits, of which field j is `c j`. *)
op [opaque smt_opaque] fields (s : int) (c : int -> int) (len : int) : int =
  bigi predT (fun j => c j * 2 ^ (s * j)) 0 len.

lemma fields_digits s c len :
  0 < s => (forall j, 0 <= c j < 2 ^ s) => 0 <= len =>
  0 <= fields s c len < 2 ^ (s * len)
  /\ forall j r, 0 <= j < len => 0 <= r < s =>
     digit_bit (fields s c len) (s * j + r) = digit_bit (c j) r.
proof.
move=> hs small; elim: len => [|len hl [bound ih]]; first by rewrite /fields big_geq //= /#.
have -> : fields s c (len + 1) = fields s c len + c len * 2 ^ (s * len).
+ by rewrite /fields big_int_recr.
have start : 0 <= s * len by apply mulr_ge0 => /#.
split.
+ rewrite mulzDr /= exprD_nneg // 1:/#; have := small len; move: bound; clear.
  by move: (fields _ _ _) (c len) (2 ^ s) (2 ^ (s * len)) => /#.
move=> j r hj hr; have ? : 0 <= s * j by apply mulr_ge0 => /#.
rewrite joined_digit // 1:/#; case (j = len) => [->|?]; first by rewrite ifF /#.
have := ler_wpmul2l s _ (j + 1) len _ => [/#|/#|?].
by rewrite ifT 1:/# ih /#.
qed.

lemma fields_bit s c len j r :
  s * len = 64 => (forall j, 0 <= c j < 2 ^ s) => 0 <= j < len => 0 <= r < s =>
  (W64.of_int (fields s c len)).[s * j + r] = digit_bit (c j) r.
proof.
move=> whole small hj hr; have [_ <- //] := fields_digits s c len _ small _; 1,2: smt().
have := ler_wpmul2l s _ (j + 1) len _ => [/#|/#|?].
by have ? := mulr_ge0 s j _ _; 1,2: smt(); apply word_digit => /#.
qed.

(* The ones among bits s j to s (j + 1) - 1, and the word with those counts in its fields. *)
op ones (x : W64.t) (s j : int) : int = count (W64."_.[_]" x) (range (s * j) (s * j + s)).
op [opaque smt_opaque] counted (x : W64.t) (s : int) : W64.t =
  W64.of_int (fields s (ones x s) (64 %/ s)).

lemma few_ones x s j : 0 <= s => 0 <= ones x s j < 2 ^ s.
proof.
move=> hs; rewrite count_ge0 /=; apply (ler_lt_trans _ _ _ (count_size _ _)).
rewrite size_range (_ : max _ _ = s) 1:/#.
by elim: s hs => [//|s hs ih]; rewrite exprS // /#.
qed.

lemma counted_singly x : counted x 1 = x.
proof.
apply W64.wordP => k hk; rewrite /counted /=.
have /= -> // := fields_bit 1 (ones x 1) 64 k 0; first by move=> j; apply (few_ones x 1).
by rewrite /ones /= rangeS /digit_bit /=; case x.[k].
qed.

lemma counted_wholly x : counted x 64 = W64.of_int (count (W64."_.[_]" x) (range 0 64)).
proof. by rewrite /counted /fields /= (big_int1 0). qed.

lemma every_other_field x s len half (y : W64.t) :
  0 < s => 2 * s * len = 64 => 0 <= half < 2 =>
  (forall k, 0 <= k < 64 => y.[k] = (k %% (2 * s) < s /\ (counted x s).[k + s * half])) =>
  y = W64.of_int (fields (2 * s) (fun j => ones x s (2 * j + half)) len).
proof.
move=> hs whole hh bits; apply W64.wordP => k hk; rewrite bits //.
have hj : 0 <= k %/ (2 * s) < len by rewrite divz_ge0 1:/# ltz_divLR /#.
have hr := modz_cmp k (2 * s) _; first smt().
have := divz_eq k (2 * s); move: (k %/ _) (k %% _) hj hr => j r hj hr ->; clear bits hk.
rewrite (mulzC j) fields_bit //=.
+ move=> i; have := ler_weexpn2l 2 _ s (2 * s) _; 1,2: smt().
  by have := few_ones x s (2 * i + half) => /#.
case (r < s) => /= low; last by rewrite (high_digit _ s) ?few_ones /#.
rewrite /counted (_ : 64 %/ s = 2 * len).
+ by rewrite -whole (mulzC 2) mulzA mulKz /#.
rewrite (_ : 2 * s * j + r + s * half = s * (2 * j + half) + r) 1:#ring.
by apply fields_bit => [/#|i|/#|/#]; apply few_ones => /#.
qed.

lemma counted_doubly x s (low high : W64.t) :
  0 < s => 32 %% s = 0 =>
  (forall k, 0 <= k < 64 => low.[k] = (k %% (2 * s) < s /\ (counted x s).[k])) =>
  (forall k, 0 <= k < 64 => high.[k] = (k %% (2 * s) < s /\ (counted x s).[k + s])) =>
  low + high = counted x (2 * s).
proof.
move=> hs divides lows highs; have whole : 2 * s * (32 %/ s) = 64.
+ by have := divz_eq 32 s; rewrite divides; move: (32 %/ s); clear => /#.
rewrite (every_other_field x s _ 0 low hs whole) // (every_other_field x s _ 1 high hs whole) //.
rewrite /counted (divzMpl 2 32 s) // W64.of_intD' /fields -big_split; congr.
apply eq_bigr => j _ /=; rewrite -mulzDl /ones (range_cat (2 * s * j + s) (2 * s * j)) 1,2:/#.
by rewrite count_cat; congr; congr; congr; congr; ring.
qed.
