(* What is proved about the symmetric kernels. Each `theorem_NAME` is proved as `NAME` in
   SymmetricTheorems.ec. `phoare[f : P ==> Q] = 1%r` says that from P, f terminates with Q.
   The modules are jasmin2ec's output for the root files in jasmin/asm. `Glob.mem` is the memory
   that plain addresses reach; `sub a start len` is a run of the bytes of an array argument. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec.
require BArray64 BArray128 BArray256 SymmetricScalar SymmetricAvx2.

module Scalar = SymmetricScalar.M.
module Avx2 = SymmetricAvx2.M.

op bytes_at (mem : global_mem_t) (address len : int) : W8.t list =
  mkseq (fun i => mem.[address + i]) len.

(* A buffer does not wrap round the address space. *)
op is_buffer (address len : int) : bool = 0 <= address /\ address + len <= W64.modulus.

(* ---- tags_equal ----------------------------------------------------------------------------- *)

(* Bit `lane` of the result is set exactly if that lane's two tags are equal. *)
op tags_ensures (a b : BArray128.t) (result : W64.t) : bool = forall lane,
  result.[lane]
  = (0 <= lane < 8 /\ BArray128.sub a (16 * lane) 16 = BArray128.sub b (16 * lane) 16).

op theorem_scalar_tags_equal = forall mem a0 b0,
  phoare[Scalar.mctiny_symmetric_scalar__tags_equal :
    Glob.mem = mem /\ arg = (a0, b0) ==> Glob.mem = mem /\ tags_ensures a0 b0 res] = 1%r.

op theorem_avx2_tags_equal = forall mem a0 b0,
  phoare[Avx2.mctiny_symmetric_avx2__tags_equal :
    Glob.mem = mem /\ arg = (a0, b0) ==> Glob.mem = mem /\ tags_ensures a0 b0 res] = 1%r.

(* ---- xsalsa20_xor --------------------------------------------------------------------------- *)

(* Input and output are separate buffers of 160 blocks, which hold up to 8 lanes of equal length. *)
op separate_buffers (output input : int) : bool =
  is_buffer output 10240 /\ is_buffer input 10240
  /\ (output + 10240 <= input \/ input + 10240 <= output).

op xsalsa20_requires (output input lanes blocks : int) : bool =
  separate_buffers output input /\ 0 <= lanes <= 8 /\ 0 < blocks <= 160 /\ lanes * blocks <= 160.

(* Each lane's output is its input XOR the XSalsa20 stream of its key and nonce. Nothing changes
   but those blocks of the output, and the ones after them up to a multiple of 8. *)
op xsalsa20_ensures (before after : global_mem_t) (output input : int) (keys nonces : BArray256.t)
    (lanes blocks : int) : bool =
  (forall lane, 0 <= lane < lanes =>
    let len = 64 * blocks in
    bytes_at after (output + lane * len) len
    = xor (bytes_at before (input + lane * len) len)
          (xsalsa20 (BArray256.sub keys (32 * lane) 32) (BArray256.sub nonces (32 * lane) 24) len))
  /\ forall a, !(output <= a < output + 512 * div_ceil (lanes * blocks) 8) =>
     after.[a] = before.[a].

op theorem_scalar_xsalsa20_xor = forall mem out inp ks ns lanes each,
  xsalsa20_requires out inp lanes each =>
  phoare[Scalar.mctiny_symmetric_scalar__xsalsa20_xor :
    Glob.mem = mem
    /\ arg = (W64.of_int out, W64.of_int inp, ks, ns, W64.of_int (lanes * each), W64.of_int each)
    ==> xsalsa20_ensures mem Glob.mem out inp ks ns lanes each] = 1%r.

op theorem_avx2_xsalsa20_xor = forall mem out inp ks ns lanes each,
  xsalsa20_requires out inp lanes each =>
  phoare[Avx2.mctiny_symmetric_avx2__xsalsa20_xor :
    Glob.mem = mem
    /\ arg = (W64.of_int out, W64.of_int inp, ks, ns, W64.of_int (lanes * each), W64.of_int each)
    ==> xsalsa20_ensures mem Glob.mem out inp ks ns lanes each] = 1%r.

(* ---- shake256 ------------------------------------------------------------------------------- *)

(* Up to 4 messages lie 1280 bytes apart, and each is shorter than that. *)
op shake256_requires (messages lanes len : int) : bool =
  is_buffer messages (4 * 1280) /\ 0 <= lanes <= 4 /\ 0 <= len < 1280.

(* Each message's digest is its hash, whatever bytes follow it. The other digests stay. *)
op shake256_ensures (mem : global_mem_t) (before after : BArray128.t)
    (messages lanes len : int) : bool =
  forall lane, 0 <= lane < 4 =>
  BArray128.sub after (32 * lane) 32
  = if lane < lanes then hash (bytes_at mem (messages + 1280 * lane) len)
    else BArray128.sub before (32 * lane) 32.

op theorem_scalar_shake256 = forall mem old at count n,
  shake256_requires at count n =>
  phoare[Scalar.mctiny_symmetric_scalar__shake256 :
    Glob.mem = mem /\ arg = (old, W64.of_int at, W64.of_int count, W64.of_int n)
    ==> Glob.mem = mem /\ shake256_ensures mem old res at count n] = 1%r.

op theorem_avx2_shake256 = forall mem old at count n,
  shake256_requires at count n =>
  phoare[Avx2.mctiny_symmetric_avx2__shake256 :
    Glob.mem = mem /\ arg = (old, W64.of_int at, W64.of_int count, W64.of_int n)
    ==> Glob.mem = mem /\ shake256_ensures mem old res at count n] = 1%r.

(* ---- finalise ------------------------------------------------------------------------------- *)

op confirmation_len (params : Params) : int = if params.`Params_confirmation then 32 else 0.

(* The buffer of shake256 starts with a spare byte, e and c, no longer than at the largest size. *)
op finalise_requires (mem : global_mem_t) (messages : int) (e c : W8.t list) : bool =
  is_buffer messages (4 * 1280) /\ size e <= 1024 /\ size c <= 208
  /\ bytes_at mem (messages + 1) (size e + size c) = e ++ c.

(* The result is the spec's C, then its Z. Only the spare byte and the 32 bytes after c change. *)
op finalise_ensures (before after : global_mem_t) (messages : int) (params : Params)
    (e c : W8.t list) (result : BArray64.t) : bool =
  finalise params e c = {|
    Encapsulation_ciphertext = c ++ BArray64.sub result 0 (confirmation_len params);
    Encapsulation_key = BArray64.sub result 32 32 |}
  /\ forall a, a <> messages => !(0 <= a - (messages + 1 + size e + size c) < 32) =>
     after.[a] = before.[a].

op theorem_scalar_finalise = forall mem old at params e c,
  finalise_requires mem at e c =>
  phoare[Scalar.mctiny_symmetric_scalar__finalise :
    Glob.mem = mem /\ arg = (old, W64.of_int at, W64.of_int (size e), W64.of_int (size c),
                             W64.of_int (confirmation_len params))
    ==> finalise_ensures mem Glob.mem at params e c res] = 1%r.

op theorem_avx2_finalise = forall mem old at params e c,
  finalise_requires mem at e c =>
  phoare[Avx2.mctiny_symmetric_avx2__finalise :
    Glob.mem = mem /\ arg = (old, W64.of_int at, W64.of_int (size e), W64.of_int (size c),
                             W64.of_int (confirmation_len params))
    ==> finalise_ensures mem Glob.mem at params e c res] = 1%r.
