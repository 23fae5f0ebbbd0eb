(* Each back end's bytes.jinc meets the contract of `move_bytes`. The modules repeat that code as
   jasmin2ec gives it, so that `sim` shows a build's `move_bytes` to be equivalent to theirs. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import SymmetricBasics Moved.

module CommonBytes = {
  proc last_part(start len : W64.t, width : int) : W64.t = {
    var last_0;
    last_0 <- start + len - W64.of_int width;
    return last_0;
  }

  proc move_singly(work target source len : W64.t) : unit = {
    var end_0, byte;
    end_0 <- target;
    end_0 <- end_0 + len;
    while (target \ult end_0) {
      byte <- loadW8 Glob.mem (to_uint (work + source));
      Glob.mem <- storeW8 Glob.mem (to_uint (work + target)) byte;
      source <- source + W64.of_int 1;
      target <- target + W64.of_int 1;
    }
    return ();
  }
}.

module ScalarBytes = {
  proc move_word(work target source : W64.t) : unit = {
    var word;
    word <- loadW64 Glob.mem (to_uint (work + source));
    Glob.mem <- storeW64 Glob.mem (to_uint (work + target)) word;
    return ();
  }

  proc move_bytes(work target source len : W64.t) : unit = {
    var last_target, last_source;
    if (len \ult W64.of_int 8) {
      CommonBytes.move_singly(work, target, source, len);
    } else {
      last_target <@ CommonBytes.last_part(target, len, 8);
      last_source <@ CommonBytes.last_part(source, len, 8);
      while (target \ult last_target) {
        move_word(work, target, source);
        source <- source + W64.of_int 8;
        target <- target + W64.of_int 8;
      }
      move_word(work, last_target, last_source);
    }
    return ();
  }
}.

module Avx2Bytes = {
  proc move_vector(work target source : W64.t, further : int) : unit = {
    var vector;
    vector <- loadW256 Glob.mem (to_uint (work + (source + W64.of_int further)));
    Glob.mem <- storeW256 Glob.mem (to_uint (work + (target + W64.of_int further))) vector;
    return ();
  }

  proc move_pair(work target source : W64.t, further : int) : unit = {
    move_vector(work, target, source, further);
    move_vector(work, target, source, further + 32);
    return ();
  }

  proc move_half(work target source : W64.t) : unit = {
    var half;
    half <- loadW128 Glob.mem (to_uint (work + source));
    Glob.mem <- storeW128 Glob.mem (to_uint (work + target)) half;
    return ();
  }

  proc move_bytes(work target source len : W64.t) : unit = {
    var last_target, last_source;
    if (len \ult W64.of_int 16) {
      CommonBytes.move_singly(work, target, source, len);
    } elif (len \ule W64.of_int 32) {
      move_half(work, target, source);
      last_target <@ CommonBytes.last_part(target, len, 16);
      last_source <@ CommonBytes.last_part(source, len, 16);
      move_half(work, last_target, last_source);
    } elif (len \ule W64.of_int 64) {
      move_vector(work, target, source, 0);
      last_target <@ CommonBytes.last_part(target, len, 32);
      last_source <@ CommonBytes.last_part(source, len, 32);
      move_vector(work, last_target, last_source, 0);
    } elif (len \ule W64.of_int 128) {
      move_pair(work, target, source, 0);
      last_target <@ CommonBytes.last_part(target, len, 64);
      last_source <@ CommonBytes.last_part(source, len, 64);
      move_pair(work, last_target, last_source, 0);
    } else {
      last_target <@ CommonBytes.last_part(target, len, 128);
      last_source <@ CommonBytes.last_part(source, len, 128);
      while (target \ult last_target) {
        move_pair(work, target, source, 0);
        move_pair(work, target, source, 64);
        source <- source + W64.of_int 128;
        target <- target + W64.of_int 128;
      }
      move_pair(work, last_target, last_source, 0);
      move_pair(work, last_target, last_source, 64);
    }
    return ();
  }
}.

(* ---- Every move ends ------------------------------------------------------------------------ *)

lemma step_towards (w bound : W64.t) step :
  w \ult bound => 0 < step <= 128 => to_uint bound <= 4294967296 =>
  to_uint w < to_uint (w + W64.of_int step).
proof. by rewrite W64.ultE W64.to_uintD W64.of_uintK /=; smt(W64.to_uint_cmp). qed.

lemma end_of_run (t n : W64.t) width :
  is_run (to_uint t) (to_uint n) => 0 <= width <= to_uint n =>
  to_uint (t + n - W64.of_int width) <= 4294967296.
proof.
move=> *; rewrite -(W64.to_uintK t) -(W64.to_uintK n) W64.of_intD' W64.of_intS'.
by rewrite uint_small /#.
qed.

lemma move_singly_ends : islossless CommonBytes.move_singly.
proof.
proc; while true (to_uint end_0 - to_uint target) => [z|]; last by auto; smt(W64.ultE).
by auto => |> &hr; rewrite W64.ultE W64.to_uintD /=; have /= := W64.to_uint_cmp; smt().
qed.

lemma scalar_move_bytes_ends :
  phoare[ScalarBytes.move_bytes : is_run (to_uint target) (to_uint len) ==> true] = 1%r.
proof.
proc; if; first by call move_singly_ends.
inline *; wp; while (to_uint last_target <= 4294967296) (to_uint last_target - to_uint target).
+ by move=> z; auto => |>; smt(step_towards).
auto => |> &hr ?; rewrite W64.ultE /= => ?; split; last by smt(W64.ultE).
by apply (end_of_run _ _ 8) => /#.
qed.

lemma avx2_move_bytes_ends :
  phoare[Avx2Bytes.move_bytes : is_run (to_uint target) (to_uint len) ==> true] = 1%r.
proof.
have pair : islossless Avx2Bytes.move_pair by islossless.
proc; if; first by call move_singly_ends.
do 3! (if; first by conseq (: true ==> true) => //; islossless).
do 2! call pair; while (to_uint last_target <= 4294967296) (to_uint last_target - to_uint target).
+ by move=> z; wp; do 2! call pair; skip => |>; smt(step_towards).
inline *; auto => |> &hr ? _ _ _; rewrite W64.uleE /= => ?; split; last by smt(W64.ultE).
by apply (end_of_run _ _ 128) => /#.
qed.

(* ---- Every move is exact -------------------------------------------------------------------- *)

section.
declare op mem : global_mem_t.
declare op p : int.
declare op t : int.
declare op s : int.
declare op n : int.
declare axiom required : move_requires p t s n.

(* The first k bytes have been moved, and nothing outside the target has changed. *)
local op upto (now : global_mem_t) (k : int) : bool =
  (forall a, p + t <= a < p + t + k => now.[a] = mem.[p + s + (a - (p + t))])
  /\ forall a, !(p + t <= a < p + t + n) => now.[a] = mem.[a].

local lemma upto_more now (next : global_mem_t) i width :
  upto now i => 0 <= i => i + width <= n =>
  (forall a, next.[a] = if p + (t + i) <= a < p + (t + i) + width
                        then now.[p + (s + i) + (a - (p + (t + i)))] else now.[a]) =>
  upto next (i + width).
proof. by have ? := required; move=> [low others] ? ? h; split => a ha; rewrite h /#. qed.

local lemma addresses i :
  0 <= i < n => to_uint (W64.of_int (p + (t + i))) = p + (t + i)
  /\ to_uint (W64.of_int (p + (s + i))) = p + (s + i).
proof. by have ? := required; move=> ?; rewrite !uint_small /#. qed.

local lemma singly_moves :
  hoare[CommonBytes.move_singly :
    Glob.mem = mem /\ arg = (W64.of_int p, W64.of_int t, W64.of_int s, W64.of_int n)
    ==> upto Glob.mem n].
proof.
have ? := required; proc; while (work = W64.of_int p /\ end_0 = W64.of_int (t + n)
  /\ exists k, 0 <= k <= n /\ target = W64.of_int (t + k) /\ source = W64.of_int (s + k)
     /\ upto Glob.mem k).
+ auto => |> &hr k ? ? h; rewrite ult_small 1,2:/# => ?; exists (k + 1).
  have [-> ->] := addresses k _; first smt().
  by rewrite (upto_more _ _ _ _ h) 1,2:/#; [move=> a; rewrite storeW8E get_setE /#|smt()].
auto => |>; split; first by exists 0 => /#.
by move=> m x + k ? ? ->>; rewrite ult_small /#.
qed.

local lemma word_moves i :
  hoare[ScalarBytes.move_word :
    arg = (W64.of_int p, W64.of_int (t + i), W64.of_int (s + i)) /\ 0 <= i <= n - 8
    /\ upto Glob.mem i ==> upto Glob.mem (i + 8)].
proof.
proc; auto => |> &hr ? ? h; have [-> ->] := addresses i _; first smt().
by apply (upto_more _ _ _ _ h) => // [/#|a]; rewrite get_store64; smt(loadW64_bits8).
qed.

local lemma half_moves i :
  hoare[Avx2Bytes.move_half :
    arg = (W64.of_int p, W64.of_int (t + i), W64.of_int (s + i)) /\ 0 <= i <= n - 16
    /\ upto Glob.mem i ==> upto Glob.mem (i + 16)].
proof.
proc; auto => |> &hr ? ? h; have [-> ->] := addresses i _; first smt().
apply (upto_more _ _ _ _ h) => // [/#|a].
by rewrite storeW128E get_storesE W16u8.size_to_list W16u8.nth_to_list; smt(loadW128_bits8).
qed.

local lemma vector_moves i :
  hoare[Avx2Bytes.move_vector :
    work = W64.of_int p /\ target + W64.of_int further = W64.of_int (t + i)
    /\ source + W64.of_int further = W64.of_int (s + i) /\ 0 <= i <= n - 32 /\ upto Glob.mem i
    ==> upto Glob.mem (i + 32)].
proof.
proc; auto => |> &hr -> -> ? ? h; rewrite !W64.of_intD'; have [-> ->] := addresses i _; first smt().
by apply (upto_more _ _ _ _ h) => // [/#|a]; rewrite get_store256; smt(byte_load256).
qed.

local lemma pair_moves i :
  hoare[Avx2Bytes.move_pair :
    work = W64.of_int p /\ target + W64.of_int further = W64.of_int (t + i)
    /\ source + W64.of_int further = W64.of_int (s + i) /\ 0 <= i <= n - 64 /\ upto Glob.mem i
    ==> upto Glob.mem (i + 64)].
proof.
proc; call (vector_moves (i + 32)); call (vector_moves i); skip => |> &hr there here *.
by rewrite -!(W64.of_intD' further{hr}) !W64.WRingA.addrA there here /= /#.
qed.

lemma scalar_move_bytes :
  hoare[ScalarBytes.move_bytes :
    Glob.mem = mem /\ arg = (W64.of_int p, W64.of_int t, W64.of_int s, W64.of_int n)
    ==> moved mem Glob.mem (p + t) (p + s) n].
proof.
have ? := required; conseq (: _ ==> upto Glob.mem n); first smt().
proc; if; first by call singly_moves.
call (word_moves (n - 8)); while (work = W64.of_int p /\ last_target = W64.of_int (t + n - 8)
  /\ 8 <= n /\ exists k, 0 <= k <= n /\ target = W64.of_int (t + k) /\ source = W64.of_int (s + k)
     /\ upto Glob.mem k).
+ elim* => k; wp; call (word_moves k); skip => |> &hr ? ? ? _; rewrite ult_small 1,2:/# => ?.
  by split => [/#|*]; exists (k + 8) => /#.
inline *; auto => |>; rewrite ult_small 1,2:/# => ?.
split; first by split; [smt() | exists 0 => /#].
by move=> m x + _ k ? ? ->>; rewrite ult_small /#.
qed.

lemma avx2_move_bytes :
  hoare[Avx2Bytes.move_bytes :
    Glob.mem = mem /\ arg = (W64.of_int p, W64.of_int t, W64.of_int s, W64.of_int n)
    ==> moved mem Glob.mem (p + t) (p + s) n].
proof.
have ? := required; conseq (: _ ==> upto Glob.mem n); first smt().
proc; inline CommonBytes.last_part; if; first by call singly_moves.
if; last (if; last if).
+ call (half_moves (n - 16)); wp; call (half_moves 0); skip => |>.
  by rewrite ult_small ?ule_small /#.
+ call (vector_moves (n - 32)); wp; call (vector_moves 0); skip => |> _.
  by rewrite !ule_small /#.
+ call (pair_moves (n - 64)); wp; call (pair_moves 0); skip => |> _ _.
  by rewrite !ule_small /#.
call (pair_moves (n - 64)); call (pair_moves (n - 128)).
while (work = W64.of_int p /\ last_target = W64.of_int (t + n - 128)
  /\ 128 <= n /\ exists k, 0 <= k <= n /\ target = W64.of_int (t + k) /\ source = W64.of_int (s + k)
     /\ upto Glob.mem k).
+ elim* => k; wp; call (pair_moves (k + 64)); call (pair_moves k).
  skip => |> &hr ? ? ? _; rewrite ult_small 1,2:/# => ?.
  by split => [/#|*]; split => [/#|*]; exists (k + 128) => /#.
auto => |> _ _ _; rewrite ule_small 1,2:/# => ?.
split; first by split; [smt() | exists 0 => /#].
by move=> m x + _ k ? ? ->>; rewrite ult_small /#.
qed.
end section.
