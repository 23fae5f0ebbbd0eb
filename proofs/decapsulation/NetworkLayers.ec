(* The spec's Benes network as layers, each of which gives every place a source. *)
require import AllCore IntDiv List.
from Jasmin require import JWord.
require import Prelude Spec Loops Partners.

(* The bit in which the places of a layer's pairs differ. *)
op layer_bit (m layer : int) : int = min layer (2 * m - 2 - layer).

(* The layer swaps the pair that has place p. This is bit p of the layer's mask. *)
op is_swapped (m : int) (control : W8.t list) (layer p : int) : bool =
  bit control (layer * 2 ^ (m - 1) + pair_of (layer_bit m layer) p).

(* After the layer, place p has what was at this place. *)
op source (m : int) (control : W8.t list) (layer p : int) : int =
  if is_swapped m control layer p then partner (layer_bit m layer) p else p.

(* The same after the first n layers. *)
op [opaque smt_opaque] origin (m : int) (control : W8.t list) (n p : int) : int =
  foldr (source m control) p (range 0 n).

lemma swapped_partner m control layer p :
  is_swapped m control layer (partner (layer_bit m layer) p) = is_swapped m control layer p.
proof. by rewrite /is_swapped pair_of_partner. qed.

lemma sourceK m control layer p : source m control layer (source m control layer p) = p.
proof.
case (is_swapped m control layer p) => h; rewrite /source h /= ?h //.
by rewrite swapped_partner h partnerK.
qed.

lemma source_range m control layer p :
  0 <= layer < 2 * m - 1 => 0 <= p < 2 ^ m => 0 <= source m control layer p < 2 ^ m.
proof.
move=> hl hp; rewrite /source; case (is_swapped m control layer p) => _; last exact hp.
by apply partner_range => // /#.
qed.

lemma origin0 m control p : origin m control 0 p = p.
proof. by rewrite /origin range_geq. qed.

lemma originS m control n p :
  0 <= n => origin m control (n + 1) p = origin m control n (source m control n p).
proof. by move=> hn; rewrite /origin rangeSr // foldr_rcons. qed.

lemma permutationE m control :
  0 < m => permutation m control = mkseq (origin m control (2 * m - 1)) (2 ^ m).
proof.
move=> hm; rewrite /permutation /= (_ : 2 * 2 ^ (m - 1) = 2 ^ m); first by rewrite -exprS /#.
have whole := stride_gt0 m; have half := stride_gt0 (m - 1).
apply (for_range_states (fun n => mkseq (origin m control n) (2 ^ m))) => /= [/#||layer hl].
+ rewrite (for_range_states (mkseq (origin m control 0))) 1:/# ?mkseq0 // => i [hi _] /=.
  by rewrite mkseqS // origin0.
rewrite -/(layer_bit m layer); pose b := layer_bit m layer; have hb : 0 <= b < m by smt().
pose after := fun i p =>
  origin m control layer (if pair_of b p < i then source m control layer p else p).
rewrite (for_range_states (fun i => mkseq (after i) (2 ^ m))) /= 1:/#; last first.
+ apply eq_in_mkseq => p; rewrite -(pair_range b) // => -[_ hp].
  by rewrite /after /= hp originS 1:/#.
+ by apply eq_in_mkseq => p; rewrite -(pair_range b) // /after /= => -[/lezNgt ->].
move=> i hi; have [low high] := lower_range b m i hb hi.
rewrite (_ : 2 * 2 ^ b * (i %/ 2 ^ b) + i %% 2 ^ b = lower_of b i); first by rewrite lower_ofE;
  ring.
have others : forall p, pair_of b p <> i => after (i + 1) p = after i p.
+ by move=> p; rewrite /after /= ltzS lez_eqVlt => ->.
have mine : forall p, pair_of b p = i =>
  after i p = origin m control layer p
  /\ after (i + 1) p
     = origin m control layer (if bit control (layer * 2 ^ (m - 1) + i) then partner b p else p).
+ by move=> p h; rewrite /after /= /source /is_swapped -/b h ltzS.
move: mine; case (bit control (layer * 2 ^ (m - 1) + i)) => _ mine; last first.
+ by apply eq_mkseq => p; case (pair_of b p = i) => [/mine [-> ->]|/others ->].
rewrite !nth_mkseq // !put_mkseq; apply eq_mkseq => p /=.
have [-> l] := mine (lower_of b i) _; first by rewrite pair_members.
have [-> h] := mine (lower_of b i + 2 ^ b) _; first by rewrite pair_members.
case (p = lower_of b i + 2 ^ b) => [->|nh]; first by rewrite h partner_higher.
case (p = lower_of b i) => [->|nl]; first by rewrite l partner_lower.
by rewrite others // pair_members nl nh.
qed.
