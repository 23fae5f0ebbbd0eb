(* Products over the bits of a number, and inner products. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JUtils JWord.
require import Prelude Spec FieldStatements WordSums FieldRing FieldInverses PositionBits.
import IntOrder.

op [opaque smt_opaque] product_below (f : Field) (factor : int -> W16.t) (n : int) : W16.t =
  iteri n (fun i x => multiply f x (factor i)) W16.one.

lemma product0 f factor n : n <= 0 => product_below f factor n = W16.one.
proof. by move=> hn; rewrite /product_below iteri0. qed.

lemma productS f factor n :
  0 <= n => product_below f factor (n + 1) = multiply f (product_below f factor n) (factor n).
proof. by move=> hn; rewrite /product_below iteriS. qed.

lemma element_product f factor n : is_field f => is_element f (product_below f factor n).
proof.
move=> hf; elim/natind: n => [n hn|n hn _]; first by rewrite product0 ?field_one.
by rewrite productS // element_multiply.
qed.

lemma eq_product f a b n :
  (forall i, 0 <= i < n => a i = b i) => product_below f a n = product_below f b n.
proof.
by elim/natind: n => [n hn|n hn ih] same; [rewrite !product0 | rewrite !productS // ih /#].
qed.

lemma product_ones f factor n :
  is_field f => (forall i, 0 <= i < n => factor i = W16.one) => product_below f factor n = W16.one.
proof.
move=> hf; elim/natind: n => [n hn|n hn ih] ones; first exact product0.
by rewrite productS // ih 1:/# ones 1:/# mulr1 ?field_one.
qed.

(* Factor j, times the others. *)
lemma product_apart f j others factor n :
  is_field f => 0 <= j < n =>
  (forall i, 0 <= i < n => others i = if i = j then W16.one else factor i) =>
  product_below f factor n = multiply f (factor j) (product_below f others n).
proof.
move=> hf; elim/natind: n => [/#|n hn ih] hj same; rewrite !productS // same 1:/#.
case (n = j) => [->>|ne]; last by rewrite ih 1,2:/# mulA.
by rewrite mulr1 ?element_product // mulC (eq_product f factor others) 1:/#.
qed.

(* The product of `g i` over the bits i of k below n. *)
op monomial (f : Field) (g : int -> W16.t) (n k : int) : W16.t =
  product_below f (fun i => if has_bit k i then g i else W16.one) n.

lemma eq_monomial f g h n k :
  (forall i, 0 <= i < n => g i = h i) => monomial f g n k = monomial f h n k.
proof. by move=> same; apply eq_product => i /same /= ->. qed.

lemma mul_monomials f g h n k :
  is_field f =>
  multiply f (monomial f g n k) (monomial f h n k)
  = monomial f (fun i => multiply f (g i) (h i)) n k.
proof.
move=> hf; have one := mulr1 f W16.one (field_one f hf); rewrite /monomial.
elim/natind: n => [n hn|n hn ih]; first by rewrite !product0.
by rewrite !productS // mulACA ih /=; case (has_bit k n); rewrite ?one.
qed.

lemma element_power f x k : is_field f => is_element f (power f x k).
proof.
move=> hf; rewrite /power; elim/natind: k => [k hk|k hk _]; first by rewrite iter0 ?field_one.
by rewrite iterS //= element_multiply.
qed.

lemma power_add f x j k :
  is_field f => 0 <= j => 0 <= k => power f x (j + k) = multiply f (power f x j) (power f x k).
proof.
move=> hf hj hk; have := mul_powerD f W16.one x j k hj hk.
by rewrite !(mul1r f (power f x _)) ?element_power.
qed.

lemma power_of_squares f x i :
  is_field f => is_element f x => 0 <= i => power f x (2 ^ i) = iter i (square f) x.
proof.
move=> hf hx; elim: i => [|i hi ih]; first by rewrite iter0 //= (powerS f x 0) // power0 mul1r.
by rewrite iterS // -ih exprS // (_ : 2 * 2 ^ i = 2 ^ i + 2 ^ i) 1:/# power_add ?expr_ge0.
qed.

lemma power_as_monomial f x n j k :
  is_field f => is_element f x => 0 <= j => 0 <= n => 0 <= k < 2 ^ n =>
  power f x (k %/ 2 ^ j)
  = monomial f (fun i => if i < j then W16.one else iter (i - j) (square f) x) n k.
proof.
move=> hf hx hj hn hk; rewrite -{1}(pmod_small k (2 ^ n)) // /monomial; clear hk.
elim: n hn => [|n hn ih]; first by rewrite product0 //= power0.
rewrite productS // -ih /=; case (n < j) => low /=.
+ have small : forall e, 0 <= e <= j => k %% 2 ^ e %/ 2 ^ j = 0.
  + move=> e he; have := ler_weexpn2l 2 _ e j he; first done.
    by move=> le; apply pdiv_small; smt(gt0_pow2).
  by rewrite mulr1 ?element_power // !small /#.
rewrite mod_next_bit //; case (has_bit k n) => _; last by rewrite mulr1 ?element_power.
rewrite {2}(_ : n = n - j + j) 1:/# exprD_nneg 1,2:/# divzMDr; first smt(gt0_pow2).
rewrite addzC power_add ?expr_ge0 ?power_of_squares // 2:/#.
by rewrite divz_ge0 ?modz_ge0; smt(gt0_pow2).
qed.

lemma power_neq0 f x k :
  is_field f => is_element f x => x <> W16.zero => 0 <= k => power f x k <> W16.zero.
proof.
move=> hf hx nonzero; elim: k => [|k hk ih]; first by rewrite power0 one_neq0.
by rewrite powerS // mul_neq0 ?element_power.
qed.

(* -------------------------------------------------------------------- *)
op inner (f : Field) (n : int) (a b : int -> W16.t) : W16.t =
  sum_below (fun k => multiply f (a k) (b k)) n.

op are_elements (f : Field) (a : int -> W16.t) : bool = forall k, is_element f (a k).

op unit_at (k : int) (i : int) : W16.t = if i = k then W16.one else W16.zero.

lemma unit_elements f k : is_field f => are_elements f (unit_at k).
proof. by move=> hf i; rewrite /unit_at; case (i = k); rewrite ?field_one ?element0. qed.

lemma inner_unit f n k a : 0 <= k < n => is_element f (a k) => inner f n (unit_at k) a = a k.
proof.
move=> hk ha; rewrite /inner (below_only _ _ k) //= /unit_at /= ?mul1r //.
by move=> i _ ->; apply mul0r.
qed.

op are_transposes (f : Field) (n : int) (forward backward : (int -> W16.t) -> int -> W16.t) : bool =
  forall a b, inner f n (forward a) b = inner f n a (backward b).

lemma transposed_foldr f n forward backward (steps : int list) :
  (forall j, j \in steps => are_transposes f n (forward j) (backward j)) =>
  are_transposes f n (fun a => foldr forward a steps)
                     (fun b => foldl (fun b j => backward j b) b steps).
proof.
elim: steps => [//|j steps ih] each a b /=; rewrite (each j) //.
by apply ih => i hi; apply each; right.
qed.

lemma transposed_foldl f n forward backward (steps : int list) :
  (forall j, j \in steps => are_transposes f n (forward j) (backward j)) =>
  are_transposes f n (fun a => foldl (fun a j => forward j a) a steps)
                     (fun b => foldr backward b steps).
proof.
elim: steps => [//|j steps ih] each a b /=; rewrite -(each j) //.
by apply ih => i hi; apply each; right.
qed.
