(* What the steps of jasmin/src/common/secretbox.jinc do to the staging area, and that together
   they are the spec's secretbox. Nothing here depends on the back end. *)
require import AllCore IntDiv List StdOrder.
from Jasmin require import JModel_x86.
require import Prelude Spec Loops Bytes Lengths SymmetricStatements BoxStatements.
require import SymmetricBasics SymmetricTags Poly1305Spec.
import IntOrder.

op box_blocks (len : int) : int = div_ceil (32 + len) 64.

lemma box_strideE len : box_stride len = 64 * box_blocks len.
proof. by []. qed.

lemma box_bounds at count n :
  box_requires at count n =>
  0 < box_blocks n <= 160 /\ 32 + n <= box_stride n /\ 0 <= count * box_blocks n <= 160.
proof.
move=> [_ [? [? ]]]; rewrite box_strideE mulrCA => ?.
have ? : 0 < box_blocks n <= 160 /\ 32 + n <= 64 * box_blocks n by smt().
by have := mulr_ge0 count (box_blocks n); smt().
qed.

lemma box_lane at count n lane :
  box_requires at count n => 0 <= lane < count =>
  0 <= lane * box_stride n /\ lane * box_stride n + 32 + n <= 10240.
proof.
move=> ^ /box_bounds ? [_ [_ [? ?]]] hl.
by have := lane_start count (box_stride n) lane hl; smt().
qed.

lemma box_xsalsa20_requires at count n :
  box_requires at count n => xsalsa20_requires (at + 10240) at count (box_blocks n).
proof.
by move=> ^ /box_bounds ? [[? /= ?] [? _]];
  rewrite /xsalsa20_requires /separate_buffers /is_buffer /= /#.
qed.

lemma box_poly1305_requires at count n half :
  box_requires at count n => 0 <= half <= 10240 =>
  poly1305_requires (at + 10240) (at + (half + 32)) count (box_stride n) n.
proof.
move=> ^ /box_bounds ? [[? /= ?] [? [? ?]]] ?; rewrite /poly1305_requires /is_buffer /=.
by have := box_strideE n; smt().
qed.

lemma blocks_word n :
  0 <= n <= 10208 => W64.of_int (n + 95) `>>` W8.of_int 6 = W64.of_int (box_blocks n).
proof. by move=> h; rewrite W64.shr_shrw // W64.shrDP //= (modz_small (n + 95)) /#. qed.

lemma start_word (lane : W64.t) n :
  lane * W64.of_int (box_blocks n) * W64.of_int 64 = W64.of_int (W64.to_uint lane * box_stride n).
proof. by rewrite -{1}(W64.to_uintK lane) !W64.of_intM' box_strideE (mulzC 64) mulzA. qed.

(* ---- Zeros before each text ----------------------------------------------------------------- *)
op [smt_opaque] in_key_room (at stride count a : int) : bool =
  exists lane, 0 <= lane < count /\ 0 <= a - (at + lane * stride) < 32.

op rooms_cleared (before after : global_mem_t) (at stride count : int) : bool =
  forall a, after.[a] = if in_key_room at stride count a then W8.zero else before.[a].

lemma rooms_cleared0 mem at stride : rooms_cleared mem mem at stride 0.
proof. by move=> a; rewrite /in_key_room /#. qed.

lemma rooms_clearedS before mem at stride lane :
  0 <= lane => rooms_cleared before mem at stride lane =>
  let zero = fun m k => storeW64 m (at + (lane * stride + k)) W64.zero in
  rooms_cleared before (zero (zero (zero (zero mem 0) 8) 16) 24) at stride (lane + 1).
proof.
move=> hl ih /= a; rewrite !get_store64 !W8u8.get_zero ih.
have -> : in_key_room at stride (lane + 1) a
  = (in_key_room at stride lane a \/ 0 <= a - (at + lane * stride) < 32) by rewrite /in_key_room /#.
smt().
qed.

lemma text_is_no_key_room at stride count lane i :
  32 <= i < stride => !in_key_room at stride count (at + lane * stride + i).
proof.
move=> hi; rewrite /in_key_room negb_exists => other /=.
by have := ler_wpmul2r stride _ other lane; have := ler_wpmul2r stride _ (lane + 1) other; smt().
qed.

(* ---- The stream ----------------------------------------------------------------------------- *)
op encrypted (before after : global_mem_t) (at : int) (ks ns : BArray256.t) (count n : int) : bool =
  only_staging_changes before after at /\ forall lane, 0 <= lane < count =>
  let stream = xsalsa20 (box_key ks lane) (box_nonce ns lane) (32 + n) in
  let text = box_input before at n lane in
  bytes_at after (at + 10240 + lane * box_stride n) 32 = key_at stream 0
  /\ box_output after at n lane = xor text (subrange stream 32 (32 + n))
  /\ box_input after at n lane = text.

lemma nth_whole_blocks key nonce0 len p :
  0 <= p < len =>
  nth witness (xsalsa20 key nonce0 (64 * div_ceil len 64)) p
  = nth witness (xsalsa20 key nonce0 len) p.
proof.
move=> hp; rewrite !xsalsa20E !nth_take 1..4:/#.
by rewrite (_ : div_ceil (64 * div_ceil len 64) 64 = div_ceil len 64) 1:/#.
qed.

lemma encryptedP before cleared after at ks ns count n :
  box_requires at count n => rooms_cleared before cleared at (box_stride n) count =>
  xsalsa20_ensures cleared after (at + 10240) at ks ns count (box_blocks n) =>
  encrypted before after at ks ns count n.
proof.
move=> required zeros [streams frame]; have [? [? ?]] := box_bounds _ _ _ required.
have hn : 0 <= n by move: required => [_ [_ [[]]]].
split => [a ha|lane hl].
+ rewrite frame 1:/# zeros ifF // /in_key_room negb_exists => lane /=.
  by have := box_lane at count n lane required; smt().
have ? := box_lane at count n lane required hl; beta zeta; pose stream := xsalsa20 _ _ _.
have byte : forall p, 0 <= p < 32 + n =>
  after.[at + 10240 + lane * box_stride n + p]
  = cleared.[at + lane * box_stride n + p] +^ nth witness stream p.
+ move=> p hp; have /= := streams lane hl; rewrite -box_strideE xorE size_bytes_at 1:/#.
  by move=> /eq_mkseqP /(_ p _) /=; [smt() | rewrite nth_mkseq 1:/# nth_whole_blocks].
have text : forall i, 0 <= i < n =>
  cleared.[at + lane * box_stride n + (32 + i)] = before.[at + lane * box_stride n + 32 + i].
+ by move=> i hi; rewrite zeros text_is_no_key_room /#.
rewrite key_atE xorE size_bytes_at //; do !split; apply eq_in_mkseq => i hi /=.
+ by rewrite byte 1:/# zeros ifT //; exists lane => /#.
+ by rewrite -(addzA _ 32) byte 1:/# text // nth_mkseq // nth_subrange /#.
by rewrite frame 1:/# -text // addzA.
qed.

(* ---- Sealing and opening -------------------------------------------------------------------- *)
lemma tags_of_inputs mem at count n tags :
  poly1305_ensures mem (at + 10240) (at + 32) count (box_stride n) n tags =>
  tags_are_poly1305 mem at count n tags.
proof. by move=> h lane hl; rewrite /box_tag h // /box_input (addzAC at 32). qed.

lemma seal_ensuresP before after at ks ns count n tags :
  0 <= n => encrypted before after at ks ns count n =>
  poly1305_ensures after (at + 10240) (at + 10272) count (box_stride n) n tags =>
  seal_ensures before after at ks ns count n tags.
proof.
move=> hn [frame lanes] tagged; split => // lane hl; have /= [key [text _]] := lanes lane hl.
rewrite /secretbox_seal /= concatE size_bytes_at // size_xsalsa20 1:/# -key -text.
by rewrite /box_tag tagged // /box_output; do 3!congr => /#.
qed.

lemma lanes_mask count lane :
  0 <= count <= 8 =>
  ((W64.one `<<` truncateu8 (W64.of_int count `&` W64.of_int 63)) - W64.one).[lane]
  = (0 <= lane < count).
proof. by move=> h; rewrite shifted_one 1:/# W64.of_intS' W64.of_int_powm1 /#. qed.

lemma open_ensuresP before after at ks ns count n tags computed same :
  0 <= count <= 8 => 0 <= n => encrypted before after at ks ns count n =>
  tags_are_poly1305 after at count n computed => tags_ensures computed tags same =>
  open_ensures before after at ks ns count n tags
    (same `&` ((W64.one `<<` truncateu8 (W64.of_int count `&` W64.of_int 63)) - W64.one)).
proof.
move=> hc hn [frame lanes] tagged compared.
split => [lane hl|]; last by split => // lane; rewrite W64.andwE lanes_mask.
have /= [key [text kept]] := lanes lane hl.
rewrite lanes_mask // compared -!/(box_tag _ _) tagged // key kept text.
have ht : size (box_tag tags lane) = 16 by rewrite size_mkseq.
have hi : size (box_input before at n lane) = n by apply size_bytes_at.
rewrite /secretbox_open /= size_cat ht hi ifF 1:/#.
have -> : subrange (box_tag tags lane ++ box_input before at n lane) 16 (16 + n)
  = box_input before at n lane by rewrite /subrange drop_size_cat // take_oversize /#.
have -> : subrange (box_tag tags lane ++ box_input before at n lane) 0 16 = box_tag tags lane
  by rewrite /subrange drop0 take_size_cat.
by rewrite hi size_xsalsa20 /#.
qed.
