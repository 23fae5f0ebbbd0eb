(* The bits of a position or of a term's number, and sums that are indexed by them. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import FieldStatements WordSums.
import IntOrder.

op [opaque smt_opaque] has_bit (p i : int) : bool = 0 <= i /\ p %/ 2 ^ i %% 2 = 1.

op with_bit (p b : int) (x : bool) : int =
  if x = has_bit p b then p else if x then p + 2 ^ b else p - 2 ^ b.

lemma has_bitE p i : has_bit p i = (0 <= i /\ p %/ 2 ^ i %% 2 = 1).
proof. by rewrite /has_bit. qed.

lemma has_bit_div p n i : 0 <= n => 0 <= i => has_bit (p %/ 2 ^ n) i = has_bit p (i + n).
proof. by move=> hn hi; rewrite !has_bitE addzC exprD_nneg // divz_mul 1:expr_ge0 // /#. qed.

lemma has_bitS p i : has_bit p i = if i = 0 then p %% 2 = 1 else has_bit (p %/ 2) (i - 1).
proof.
case (i = 0) => [->|ne]; first by rewrite has_bitE.
by case (i < 0) => h; [rewrite !has_bitE /# | rewrite (has_bit_div p 1) /#].
qed.

lemma has_bit0 i : !has_bit 0 i.
proof. by rewrite has_bitE. qed.

lemma has_bit_cat n a b i :
  0 <= n => 0 <= a < 2 ^ n =>
  has_bit (a + 2 ^ n * b) i = if i < n then has_bit a i else has_bit b (i - n).
proof.
move=> hn; elim: n hn a i => [|n hn ih] a i; first by rewrite /=; smt(has_bitE).
rewrite exprS // mulzA => ha; rewrite has_bitS (has_bitS a).
have := ih (a %/ 2) (i - 1) _; first smt().
by move: (2 ^ n * b) => c; rewrite (_ : (a + 2 * c) %/ 2 = a %/ 2 + c) /#.
qed.

lemma has_bit_high n p i : 0 <= n <= i => 0 <= p < 2 ^ n => !has_bit p i.
proof. by move=> hn hp; have /= -> := has_bit_cat n p 0 i _ hp; smt(has_bit0). qed.

lemma has_bit_mod p n i : 0 <= n => has_bit (p %% 2 ^ n) i = (i < n /\ has_bit p i).
proof.
move=> hn; have small : 0 <= p %% 2 ^ n < 2 ^ n by rewrite modz_ge0 ?ltz_pmod; smt(gt0_pow2).
case (i < n) => hi /=; last by rewrite (has_bit_high n) // /#.
by rewrite {2}(divz_eq p (2 ^ n)) addzC mulzC has_bit_cat // hi.
qed.

lemma has_bit_power b i : 0 <= b => has_bit (2 ^ b) i = (i = b).
proof.
move=> hb; have /= -> := has_bit_cat b 0 1 i hb _; first by rewrite /= gt0_pow2.
by rewrite (has_bitS 1) /= !has_bit0 /#.
qed.

lemma has_bit_not n a i : 0 <= i < n => has_bit (2 ^ n - 1 - a) i = !has_bit a i.
proof.
move=> [hi]; elim: i hi n a => [|i hi ih] n a hn.
+ by rewrite !has_bitE /= (_ : n = n - 1 + 1) // exprS /#.
rewrite has_bitS (has_bitS a) !ifF 1,2:/# /= -(ih (n - 1)) 1:/#; congr.
by rewrite {1}(_ : n = n - 1 + 1) // exprS /#.
qed.

lemma eq_from_bits n p q :
  0 <= n => 0 <= p < 2 ^ n => 0 <= q < 2 ^ n =>
  (forall i, 0 <= i < n => has_bit p i = has_bit q i) => p = q.
proof.
move=> hn; elim: n hn p q => [/= /#|n hn ih] p q; rewrite exprS // => hp hq same.
have := ih (p %/ 2) (q %/ 2) _ _ _; 1,2: smt().
+ by move=> i hi; rewrite !(has_bit_div _ 1) 1..4:/# same /#.
by have := same 0 _; [smt() | rewrite !has_bitE /= /#].
qed.

lemma with_bitS p b x : 0 <= b => with_bit p (b + 1) x = p %% 2 + 2 * with_bit (p %/ 2) b x.
proof. by move=> hb; rewrite /with_bit -(has_bit_div p 1) // exprS //= /#. qed.

lemma with_bit0 p x : with_bit p 0 x = b2i x + 2 * (p %/ 2).
proof. by rewrite /with_bit has_bitE /= /#. qed.

lemma has_with_bit p b x i :
  0 <= b => has_bit (with_bit p b x) i = if i = b then x else has_bit p i.
proof.
move=> hb; elim: b hb p i => [|b hb ih] p i; rewrite has_bitS (has_bitS p).
+ by rewrite with_bit0 (_ : (b2i x + 2 * (p %/ 2)) %/ 2 = p %/ 2) /#.
rewrite with_bitS //; move: (with_bit (p %/ 2) b x) (ih (p %/ 2) (i - 1)) => q.
by rewrite (_ : (p %% 2 + 2 * q) %/ 2 = q) /#.
qed.

lemma with_bit_range n p b x : 0 <= b < n => 0 <= p < 2 ^ n => 0 <= with_bit p b x < 2 ^ n.
proof.
move=> [hb]; elim: b hb n p => [|b hb ih] n p hn; rewrite (_ : n = n - 1 + 1) // exprS 1:/#.
+ by rewrite with_bit0 /#.
by rewrite with_bitS //; move: (with_bit _ _ _) (ih (n - 1) (p %/ 2)) => /#.
qed.

lemma with_bit_twice p b x y : 0 <= b => with_bit (with_bit p b x) b y = with_bit p b y.
proof. by move=> hb; rewrite {1}/with_bit has_with_bit //= /with_bit /#. qed.

lemma with_bit_id p b x : has_bit p b = x => with_bit p b x = p.
proof. by rewrite /with_bit => ->. qed.

lemma mod_next_bit p n :
  0 <= n => p %% 2 ^ (n + 1) = if has_bit p n then p %% 2 ^ n + 2 ^ n else p %% 2 ^ n.
proof.
move=> hn; rewrite (divz_eq (p %% 2 ^ (n + 1)) (2 ^ n)) modz_pow2_div 1:/# modz_dvd_pow 1:/#.
rewrite has_bitE hn (_ : n + 1 - n = 1) 1:/# /=.
by have [] -> : p %/ 2 ^ n %% 2 = 0 \/ p %/ 2 ^ n %% 2 = 1; smt().
qed.

(* The number with those n bits. *)
op [opaque smt_opaque] from_bits (bits : int -> bool) (n : int) : int =
  iteri n (fun i p => p + 2 ^ i * b2i (bits i)) 0.

lemma from_bits_range bits n : 0 <= n => 0 <= from_bits bits n < 2 ^ n.
proof.
rewrite /from_bits; elim: n => [|n hn]; first by rewrite iteri0.
by rewrite iteriS // exprS //= /b2i; case (bits n) => /#.
qed.

lemma has_from_bits bits n i : 0 <= n => has_bit (from_bits bits n) i = (0 <= i < n /\ bits i).
proof.
elim: n => [|n hn ih]; first by rewrite /from_bits iteri0 // has_bit0 /#.
have -> : from_bits bits (n + 1) = from_bits bits n + 2 ^ n * b2i (bits n).
+ by rewrite /from_bits iteriS.
by rewrite has_bit_cat ?from_bits_range // ih has_bitS (_ : b2i (bits n) %/ 2 = 0) ?has_bit0 /#.
qed.

(* -------------------------------------------------------------------- *)
lemma below_only term n k :
  0 <= k < n => (forall i, 0 <= i < n => i <> k => term i = W16.zero) => sum_below term n = term k.
proof.
by move=> hk zeros; rewrite (below_trim _ (k + 1)) 1,2:/# belowS 1:/# below_zero 1:/#.
qed.

lemma below_exchange (term : int -> int -> W16.t) m n :
  sum_below (fun i => sum_below (term i) n) m
  = sum_below (fun j => sum_below (fun i => term i j) m) n.
proof. exact over_exchange. qed.

(* Two sums are equal if `there` and `back` match their terms. *)
lemma below_matched (left_has right_has : int -> bool) there back (g h : int -> W16.t) n :
  (forall p, 0 <= p < n => left_has p =>
     0 <= there p < n /\ right_has (there p) /\ back (there p) = p /\ g p = h (there p)) =>
  (forall q, 0 <= q < n => right_has q =>
     0 <= back q < n /\ left_has (back q) /\ there (back q) = q) =>
  sum_below (fun p => if left_has p then g p else W16.zero) n
  = sum_below (fun q => if right_has q then h q else W16.zero) n.
proof.
move=> goes returns.
pose term := fun p q => if left_has p /\ there p = q then h q else W16.zero.
rewrite (eq_below _ (fun p => sum_below (term p) n)) => [p hp /=|].
+ by case (left_has p) => on; [rewrite (below_only _ _ (there p)) /# | rewrite below_zero /#].
rewrite below_exchange; apply eq_below => q hq /=.
by case (right_has q) => on; [rewrite (below_only _ _ (back q)) /# | rewrite below_zero /#].
qed.

lemma below_pairs n b g :
  0 <= b < n =>
  sum_below g (2 ^ n)
  = sum_below (fun p => if has_bit p b then W16.zero else g p +^ g (with_bit p b true)) (2 ^ n).
proof.
move=> hb; have [b0 _] := hb.
have /= moved := below_matched (fun p => has_bit p b) (fun p => !has_bit p b)
  (fun p => with_bit p b false) (fun p => with_bit p b true) g (fun p => g (with_bit p b true))
  (2 ^ n) _ _.
+ by move=> p hp /= on; rewrite with_bit_range // has_with_bit // with_bit_twice // with_bit_id ?on.
+ by move=> p hp /= on; rewrite with_bit_range // has_with_bit // with_bit_twice // with_bit_id ?on.
rewrite (eq_below _ (fun p => (if has_bit p b then W16.zero else g p)
                              +^ if has_bit p b then g p else W16.zero)) => [p _ /=|].
+ by case (has_bit p b).
by rewrite -below_xor moved below_xor; apply eq_below => p _ /=; case (has_bit p b).
qed.

(* -------------------------------------------------------------------- *)
(* The sum of `image b` over the bits b of p below n. *)
op over_bits (image : int -> W16.t) (n p : int) : W16.t =
  sum_below (fun b => if has_bit p b then image b else W16.zero) n.

op is_linear (n : int) (r : int -> W16.t) : bool =
  forall p, r p = over_bits (fun b => r (2 ^ b)) n p.

lemma linear_additive h n r : additive h => is_linear n r => is_linear n (fun p => h (r p)).
proof.
move=> adds linear p /=; rewrite linear /over_bits (below_additive h) //; apply eq_below => b _ /=.
by case (has_bit p b) => // _; apply additive0.
qed.

lemma linear_with_bit n r p b x :
  is_linear n r => 0 <= b < n =>
  r (with_bit p b x) = r p +^ if x = has_bit p b then W16.zero else r (2 ^ b).
proof.
move=> linear hb; suff <- : r p +^ r (with_bit p b x)
  = if x = has_bit p b then W16.zero else r (2 ^ b) by rewrite W16.xorwA.
rewrite (linear p) (linear (with_bit p b x)) /over_bits below_xor (below_only _ _ b) //=.
+ by move=> i _ ne; rewrite has_with_bit 1:/# ne.
by rewrite has_with_bit 1:/# /=; case x; case (has_bit p b).
qed.
