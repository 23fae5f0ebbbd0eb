(* jasmin/src/avx2/poly1305.jinc: from the bytes of four keys and messages to their tags. *)
require import AllCore IntDiv List StdOrder.
from Jasmin require import JModel_x86.
require import Prelude Spec SymmetricStatements SymmetricBasics.
require import Poly1305Spec Poly1305Limbs Poly1305Vectors.
import IntOrder.

(* ---- Reading blocks ------------------------------------------------------------------------- *)
lemma load128_words mem a :
  loadW128 mem a \bits64 0 = loadW64 mem a /\ loadW128 mem a \bits64 1 = loadW64 mem (a + 8).
proof.
by split; apply W8u8.wordP => i hi;
  rewrite W128_bits64_bits8 // /loadW128 /loadW64 W16u8.pack16bE 1:/# W8u8.pack8bE //
    W16u8.Pack.initiE 1:/# W8u8.Pack.initiE //= addzA.
qed.

op reads (j : int) (low high : W256.t) (mem : global_mem_t) (a : int) : bool =
  lane64 j low = loadW64 mem a /\ lane64 j high = loadW64 mem (a + 8).

lemma reads_number j low high mem a :
  reads j low high mem a => lane128 j low high = number_at mem a 16.
proof. by rewrite number_at16 /lane128 /reads => [#] -> ->. qed.

lemma four_blocks_correct j mem a step :
  0 <= j < 4 =>
  hoare[Avx2.mctiny_symmetric_avx2__four_blocks :
    Glob.mem = mem /\ base + at = W64.of_int a /\ stride = W64.of_int step
    /\ 0 <= step /\ is_buffer a (3 * step + 16) ==> reads j res.`1 res.`2 mem (a + j * step)].
proof.
move=> hj; proc; wp; skip => &hr; rewrite /is_buffer /= !W64.WRingA.addrA => [#] -> -> -> * /=.
rewrite !uint_small 1..4:/# (_ : a + step + step + step = 3 * step + a) 1:/#.
rewrite (_ : a + step + step = a + 2 * step) 1:/# (addzC _ a).
move: j hj; apply all_range; rewrite /reads /lane64 /VPUNPCKL_4u64 /VPUNPCKH_4u64 /VINSERTI128.
rewrite /VPBROADCAST_2u128 -iotaredE /VPUNPCKL_2u64 /VPUNPCKH_2u64 /interleave_gen /=.
by rewrite /get_lo_2u64 /get_hi_2u64 !load128_words.
qed.

lemma pad_words_correct j mem a n :
  hoare[Avx2.mctiny_symmetric_avx2__pad_words :
    lane64 j words = loadW64 mem a /\ bytes = W64.of_int n /\ 0 <= n < 8
    ==> W64.to_uint (lane64 j res) = number_at mem a n + 256 ^ n].
proof.
proc; inline *; wp; skip => &hr /= [#] -> -> *.
have -> : forall w, truncateu64 (VMOV_64 w) = w.
+ move=> w; rewrite /W2u64.truncateu64.
  by have /= <- := W2u64.bits64_div (VMOV_64 w) 0 _; rewrite // /VMOV_64.
rewrite /= uint_small 1:/# W64.shlMP 1:/# /= W64.and_mod 1:/# (mulzC n) exprM /=.
rewrite load64_number number_at_mod 1:/# uint_small //.
by have := number_at_range mem a n; have /= := ler_weexpn2l 256 _ n 7; smt().
qed.

(* The three vectors that `limbs_of` takes stand for a coefficient. *)
op stands_for (j : int) (low high top : W256.t) (value : int) : bool =
  W64.to_uint (lane64 j top) < two26
  /\ lane128 j low high + 2 ^ 104 * W64.to_uint (lane64 j top) = value.

lemma whole_block j low high top mem a :
  reads j low high mem a => lane64 j top = W64.of_int (2 ^ 24) =>
  stands_for j low high top (number_at mem a 16 + 256 ^ 16).
proof. by rewrite /stands_for => /reads_number -> ->. qed.

lemma last_blocks_correct j mem a step n :
  0 <= j < 4 => 0 <= n <= 16 =>
  hoare[Avx2.mctiny_symmetric_avx2__last_blocks :
    Glob.mem = mem /\ messages + at = W64.of_int a /\ stride = W64.of_int step
    /\ bytes = W64.of_int n /\ 0 <= step /\ is_buffer a (3 * step + 16)
    ==> stands_for j res.`1 res.`2 res.`3 (number_at mem (a + j * step) n + 256 ^ n)].
proof.
move=> hj hn; proc; pose b := a + j * step.
seq 2 : (reads j low high mem b /\ top = W256.zero /\ bytes = W64.of_int n).
+ by wp; call (four_blocks_correct j mem a step hj); auto => |>.
if.
+ wp; call (pad_words_correct j mem b n); skip => |> &hr [-> _].
  by rewrite ult_small 1,2:/# /stands_for /lane128 /set0_256 /= /#.
if; last first.
+ inline *; auto => |> &hr read; rewrite !ult_small 1..4:/# => _ ?.
  by rewrite (_ : n = 16) 1:/# whole_block.
call (pad_words_correct j mem (b + 8) (n - 8)); wp; skip => |> &hr [low high].
rewrite !ult_small 1..4:/# => ? ?; split => [/#|_ _ _ r hr].
have /= -> := number_at_add mem b 8 (n - 8) _ _; 1,2: smt().
have /= -> := Ring.IntID.exprD_nneg 256 8 (n - 8) _ _; 1,2: smt().
by rewrite /stands_for /lane128 /= low hr load64_number; ring.
qed.

(* ---- One lane of four ----------------------------------------------------------------------- *)
op keyed (j : int) (r : BArray160.t) (value : int) : bool =
  exists y, holds j r y /\ is_key y /\ limbs_value y = value.

lemma four_keys_correct j mem k step :
  0 <= j < 4 =>
  hoare[Avx2.mctiny_symmetric_avx2__four_keys :
    Glob.mem = mem /\ keys + start = W64.of_int k /\ stride = W64.of_int step /\ mask = limb_mask
    /\ 0 <= step /\ is_buffer k (3 * step + 16)
    ==> keyed j res (key_r mem (k + j * step))].
proof.
move=> hj; proc; inline Avx2.mctiny_symmetric_avx2__four_times; rewrite /key_r.
pose lo := W64.to_uint (loadW64 mem (k + j * step) `&` W64.of_int 1152921487695413247).
pose hi := W64.to_uint (loadW64 mem (k + j * step + 8) `&` W64.of_int 1152921487695413244).
have /= [? ?] : 0 <= lo < 2 ^ 60 /\ 0 <= hi < 2 ^ 60.
+ have clamped : forall w c, 0 <= c < 2 ^ 60 => 0 <= W64.to_uint (w `&` W64.of_int c) < 2 ^ 60.
  + move=> w c /= hc; have := uint_fits (w `&` W64.of_int c).
    by have := W64.to_uint_ule_andw (W64.of_int c) w; rewrite W64.andwC uint_small /#.
  by split; apply clamped.
have sum : is_sum (limbs_of lo hi 0) by rewrite block_is_sum limbs_of_block ?uint_fits.
have carried : limbs_value (limbs_carry (limbs_of lo hi 0)) = lo + two64 * hi.
+ by rewrite limbs_carry_value limbs_of_value.
have key := limbs_carry_key _ sum _; first by rewrite limbs_of_value /= /#.
call (limbs_carry_correct j (limbs_of lo hi 0)); call (limbs_of_correct j lo hi 0).
wp; call (four_blocks_correct j mem k step hj); wp; skip => &hr /= [#] -> -> -> -> -> -> /= blocks.
rewrite /reads sum => [#] -> ->; rewrite /set0_256 !uint_fits {1}/lo {1}/hi !W64.to_uintK /=.
by move=> l -> /= r hr; exists (limbs_carry (limbs_of lo hi 0)); rewrite hr key carried.
qed.

(* Four keys and four messages can be read. Even an empty message has a block read. *)
op four_requires (k m s step n : int) : bool =
  0 <= s <= 5120 /\ 0 <= step /\ 0 <= n <= 1232 /\ is_buffer (k + s) (3 * step + 32)
  /\ is_buffer (m + s) (3 * step + 16 * max 1 (div_ceil n 16)).

lemma four_messages_correct j mem k m s step n key :
  0 <= j < 4 => four_requires k m s step n =>
  hoare[Avx2.mctiny_symmetric_avx2__four_messages :
    Glob.mem = mem /\ messages = W64.of_int m /\ start = W64.of_int s /\ stride = W64.of_int step
    /\ len = W64.of_int n /\ keyed j r key /\ mask = limb_mask
    ==> accumulates j res (horner key (block_at mem (m + s + j * step) n) (div_ceil n 16))].
proof.
move=> hj [hs [hstep [hn [_ buffer]]]]; proc; pose c := block_at mem (m + s + j * step) n.
pose blocks := div_ceil n 16; pose final := max 0 (n - 1) %/ 16.
pose counter := fun i => W64.of_int (if i = blocks then 77 else i).
have sizes : 0 <= blocks <= 77 /\ final = max 1 blocks - 1 by smt().
rewrite /keyed; elim* => y.
have [?|[is_key <<-]] : !(is_key y /\ limbs_value y = key) \/ is_key y /\ limbs_value y = key.
+ smt().
+ by exfalso => /#.
pose fixed := fun mem' messages stride last mask low high top =>
  mem' = mem /\ messages = W64.of_int m /\ stride = W64.of_int step /\ mask = limb_mask
  /\ last = W64.of_int (final * 16 + s) /\ stands_for j low high top (c final).
while (fixed Glob.mem messages stride last_0 mask last_low last_high last_top
  /\ holds_key j r0 r1 r2 r3 r4 f1 f2 f3 f4 y
  /\ exists i, 0 <= i <= blocks /\ offset = W64.of_int (s + 16 * i) /\ steps = counter i
     /\ accumulates j t (horner (limbs_value y) c i)
     /\ (i < blocks => lane64 j top = W64.of_int (2 ^ 24))); last first.
+ seq 15 : (Glob.mem = mem /\ messages = W64.of_int m /\ start = W64.of_int s
    /\ stride = W64.of_int step /\ len = W64.of_int n /\ mask = limb_mask
    /\ holds_key j r0 r1 r2 r3 r4 f1 f2 f3 f4 y /\ holds j t (0, 0, 0, 0, 0)).
  + do 2!unroll for ^while; inline *; wp; skip => &hr /= [#] -> -> -> -> -> + _ ->.
    rewrite /holds /holds_key /set0_256 /= => [#] -> -> -> -> ->.
    by rewrite !W64.shlMP //=; do !split; congr; ring.
  seq 5 : (#pre /\ steps = counter 0 /\ last_0 = W64.of_int (final * 16)).
  + conseq (: len = W64.of_int n ==> steps = counter 0 /\ last_0 = W64.of_int (final * 16)) => //.
    wp; skip => &hr ->; rewrite /= ult_small 1,2:/# !W64.shr_shrw // /counter.
    case (0 < n) => ? /=; rewrite shr_small 1,2:/# /=.
    + by rewrite ifF 1:/# (_ : final = (n - 1) %/ 16) 1:/#.
    by rewrite ifT 1:/# (_ : final = n %/ 16) 1:/#.
  inline Avx2.mctiny_symmetric_avx2__four_times; wp.
  call (last_blocks_correct j mem (m + (final * 16 + s)) step (n - final * 16) hj _); first smt().
  wp; skip => &hr /= [#] -> -> -> -> -> -> -> zero -> -> /=; split => [/#|_ r last]; split.
  + split; last first.
    + exists 0; rewrite /(`<<`) horner0 /=; split; first smt().
      by exists (0, 0, 0, 0, 0); rewrite zero.
    rewrite /fixed /c /block_at /= (_ : min 16 _ = n - final * 16) 1:/#.
    by rewrite (_ : m + s + j * step + 16 * final = m + (final * 16 + s) + j * step) 1:/#.
  move=> offset steps t top + [_ [i [#] ? ? _ ->> h _]]; rewrite /counter ult_small 1,2:/# => ?.
  by rewrite -/blocks (_ : blocks = i) 1:/#.
elim* => i.
seq 2 : (fixed Glob.mem messages stride last_0 mask last_low last_high last_top
  /\ holds_key j r0 r1 r2 r3 r4 f1 f2 f3 f4 y
  /\ 0 <= i < blocks /\ offset = W64.of_int (s + 16 * i) /\ steps = counter (i + 1)
  /\ accumulates j t (horner (limbs_value y) c i) /\ stands_for j low high top (c i)
  /\ (i + 1 < blocks => lane64 j top = W64.of_int (2 ^ 24))).
+ sp; if; rewrite /fixed /counter.
  + wp; skip => &hr /= [#] -> -> -> -> -> -> ^ last -> -> ? ? -> -> -> _.
    rewrite ult_small 1,2:/# ule_small 1,2:/# => ? ?; have ->> : i = final by smt().
    by rewrite last ifT /#.
  wp; call (four_blocks_correct j mem (m + (s + 16 * i)) step hj); skip.
  move=> &hr /= [#] -> -> -> -> -> -> -> -> ? ? -> -> -> top.
  rewrite ult_small 1,2:/# ule_small 1,2:/# => ? ?; rewrite top 1:/# !ifF 1,2:/# /=.
  split => [/#|_ r /whole_block /(_ top{hr} _)]; first by rewrite top /#.
  rewrite /c /block_at /= (_ : min 16 _ = 16) 1:/#.
  by rewrite (_ : m + s + j * step + 16 * i = m + (s + 16 * i) + j * step) 1:/# /= => -> /#.
rewrite /accumulates /stands_for /lane128; elim* => x.
exlim (W64.to_uint (lane64 j low)), (W64.to_uint (lane64 j high)), (W64.to_uint (lane64 j top)).
move=> lo hi tp; pose sum := limbs_add x (limbs_of lo hi tp); wp.
call (limbs_multiply_correct j (limbs_reduce sum) y); call (limbs_reduce_correct j sum).
call (limbs_add_correct j x (limbs_of lo hi tp)); call (limbs_of_correct j lo hi tp).
skip => &hr /= [#] hlo hhi htp ^ hfixed; rewrite -hlo -hhi -htp {1}/fixed.
move=> [#] _ _ _ hmask _ _ -> ? ? -> -> -> product value ? block top.
have [flo [fhi ftp]] : fits lo /\ fits hi /\ fits tp by rewrite hlo hhi htp !uint_fits.
have /= [#] := step_value x y lo hi tp product is_key flo fhi _; first smt().
rewrite -/sum value block -hornerS 1:/# => -> -> is_product residue.
rewrite hfixed hmask is_key flo fhi {1}hlo {1}hhi {1}htp !W64.to_uintK /=.
move=> h -> t -> h' -> /= u hu.
exists (i + 1); do 2!(split; first smt()); split; first by trivial.
split; last exact top.
by exists (limbs_multiply (limbs_reduce sum) y); rewrite hu is_product residue.
qed.

op tag_at (mem : global_mem_t) (key message len : int) : W8.t list =
  poly1305 (bytes_at mem key 32) (bytes_at mem message len).

op has_tag (mem : global_mem_t) (k m step n : int) (low high : W256.t) (j : int) : bool =
  W16u8.to_list (pack2 [lane64 j low; lane64 j high]) = tag_at mem (k + j * step) (m + j * step) n.

lemma four_tags_lane mem k m s step n j :
  four_requires k m s step n => 0 <= j < 4 =>
  hoare[Avx2.mctiny_symmetric_avx2__four_tags :
    Glob.mem = mem
    /\ arg = (W64.of_int k, W64.of_int m, W64.of_int s, W64.of_int step, W64.of_int n)
    ==> has_tag mem (k + s) (m + s) step n res.`1 res.`2 j].
proof.
move=> requires hj; proc; inline Avx2.mctiny_symmetric_avx2__four_times.
pose key := key_r mem (k + s + j * step).
pose sum := horner key (block_at mem (m + s + j * step) n) (div_ceil n 16).
call (four_sums_correct j sum (number_at mem (k + s + j * step + 16) 16)).
call (four_blocks_correct j mem (k + (s + 16)) step hj); wp; call (limbs_freeze_correct j sum).
call (four_messages_correct j mem k m s step n key hj requires).
call (four_keys_correct j mem (k + s) step hj); wp; skip; rewrite /(`<<`) /LEA_64 => |>.
split => [/#|_ _ r _ _ t _ _ u _]; split => [/#|_ blocks /reads_number ->].
by split => [/#|_ tag]; rewrite /has_tag /tag_at poly1305_at 1:/# => ->.
qed.

lemma four_tags_correct mem k m s step n :
  four_requires k m s step n =>
  hoare[Avx2.mctiny_symmetric_avx2__four_tags :
    Glob.mem = mem
    /\ arg = (W64.of_int k, W64.of_int m, W64.of_int s, W64.of_int step, W64.of_int n)
    ==> forall j, 0 <= j < 4 => has_tag mem (k + s) (m + s) step n res.`1 res.`2 j].
proof.
move=> requires; have lane := four_tags_lane mem k m s step n.
suff: forall count, 0 <= count => count <= 4 => hoare[Avx2.mctiny_symmetric_avx2__four_tags :
    Glob.mem = mem
    /\ arg = (W64.of_int k, W64.of_int m, W64.of_int s, W64.of_int step, W64.of_int n)
    ==> forall j, 0 <= j < count => has_tag mem (k + s) (m + s) step n res.`1 res.`2 j].
+ by move/(_ 4).
elim => [_|count ? ih ?]; first by conseq (: _ ==> true) => // /#.
by conseq (ih _) (lane count requires _) => // /#.
qed.
