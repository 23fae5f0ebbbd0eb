(* The shifts and masks of basis.jinc add one quarter of each run of lanes to another. *)
require import AllCore Bool IntDiv List StdOrder.
from Jasmin require import JModel_x86.
require import Partners BitLanes PositionBits BasisChange.
import IntOrder.

op quarter_mask (b q : int) : W256.t = lanes (fun l => quarter b l = q).

op quarter_added (b q d : int) (x : W256.t) : W256.t =
  lanes (fun l => x.[l] ^^ (quarter b l = q /\ x.[l + d * 2 ^ b])).

lemma upper_has_bit b p : 0 <= b => upper b p = has_bit p b.
proof. by move=> hb; rewrite upperE has_bitE hb. qed.

lemma quarter_masks b :
  0 <= b =>
  VPANDN_256 (low_mask b) (low_mask (b + 1)) = quarter_mask b 1
  /\ VPANDN_256 (low_mask (b + 1)) (low_mask b) = quarter_mask b 2.
proof.
move=> hb; split; apply lanesP => l hl;
  by rewrite /VPANDN_256 /= !low_maskE // !upper_has_bit /#.
qed.

lemma quarter_lanes b : 0 <= b <= 6 => 0 < 2 ^ b <= 64.
proof. by move=> hb; rewrite gt0_pow2 /=; apply (ler_weexpn2l 2 _ b 6) => /#. qed.

lemma joined_lane (high low : W256.t) c l :
  0 <= c <= 64 => 0 <= l < 256 =>
  (VPSRLV_4u64 low (each_word c) `|` VPSLLV_4u64 high (each_word (64 - c))).[l]
  = if l %% 64 + c < 64 then low.[l + c] else high.[l + c - 64].
proof. by move=> hc hl; rewrite W256.orwE lane_right // lane_left // /#. qed.

lemma next_quarter_added b q (x : W256.t) :
  0 <= b <= 6 => 0 <= q < 3 =>
  x `^` ((VPSRLV_4u64 x (each_word (2 ^ b)) `|` VPSLLV_4u64 (rotated x 64) (each_word (64 - 2 ^ b)))
         `&` quarter_mask b q)
  = quarter_added b q 1 x.
proof.
move=> hb hq; have hc := quarter_lanes b hb; apply lanesP => l hl.
rewrite W256.xorwE W256.andwE joined_lane 1:/# // (lanesE (fun l => quarter b l = q)) //; beta.
case (quarter b l = q) => //= on; have /= [+ _] := quarter_move 8 b l 1 _ _ _ _ _;
  1..5: by move=> /= /#.
move: (2 ^ b) hc => c hc inside; clear on; case (l %% 64 + c < 64) => // over.
by rewrite rotatedE 1:/# (_ : (l + c - 64 + 64) %% 256 = l + c) 1:/#.
qed.

lemma previous_quarter_added b q (x : W256.t) :
  0 <= b <= 6 => 0 <= q < 3 =>
  x `^` (VPSRLV_4u64 (rotated (x `&` quarter_mask b q) 192) (each_word (64 - 2 ^ b))
         `|` VPSLLV_4u64 (x `&` quarter_mask b q) (each_word (2 ^ b)))
  = quarter_added b (q + 1) (-1) x.
proof.
move=> hb hq; have hc := quarter_lanes b hb; apply lanesP => l hl; pose part := x `&` _.
rewrite W256.xorwE {2}(_ : 2 ^ b = 64 - (64 - 2 ^ b)) 1:/# joined_lane 1:/# //; beta; congr.
pose k := (l - 2 ^ b) %% 256; have hk : 0 <= k < 256 by smt().
apply (eq_trans _ part.[k]).
+ rewrite /k; clear hk k; move: (2 ^ b) hc => c hc; case (l %% 64 + (64 - c) < 64) => over.
  + by rewrite rotatedE 1:/#; congr => /#.
  by congr => /#.
rewrite /part W256.andwE lanesE //=; clear part; case (quarter b l = q + 1) => on /=.
+ have /= [inside [moved _]] := quarter_move 8 b l (-1) _ _ _ _ _; 1..5: by move=> /= /#.
  by rewrite (_ : k = l + (-1) * 2 ^ b) 1:/# moved on.
case (quarter b k = q) => //= from.
have /= [inside [moved _]] := quarter_move 8 b k 1 _ _ _ _ _; 1..5: by move=> /= /#.
suff : k + 2 ^ b = l by smt().
by move: inside; rewrite /k; move: (2 ^ b) hl; clear; smt().
qed.
