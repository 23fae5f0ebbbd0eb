(* jasmin/src/common/finalise.jinc, proved once for both back ends. *)
require import AllCore IntDiv List.
from Jasmin require import JModel_x86.
require import Prelude Spec Bytes Lengths SymmetricStatements SymmetricBasics.
require import KeccakWords.
require Shake256Scalar Shake256Avx2.

(* Not trusted: each back end's hash_error is proved equivalent to `run` below. *)
module HashError = {
  proc at_most = Scalar.mctiny_symmetric_scalar__at_most

  proc shake(avx2 : bool, digests : BArray128.t, messages lanes len : W64.t) = {
    if (avx2) {
      digests <@ Avx2.mctiny_symmetric_avx2__shake256_lanes(digests, messages, lanes, len);
    } else {
      digests <@ Scalar.mctiny_symmetric_scalar__shake256_lanes(digests, messages, lanes, len);
    }
    return digests;
  }

  proc run(avx2 : bool, result : BArray64.t,
           message error_bytes syndrome_bytes confirmation_bytes : W64.t) = {
    var inc, i : int;
    var digests : BArray128.t;
    var lanes, len, word : W64.t;
    digests <- witness;
    inc <- 4 * 4;
    i <- 0;
    while (i < inc) { digests <- BArray128.set64 digests i W64.zero; i <- i + 1; }
    Glob.mem <- storeW8 Glob.mem (W64.to_uint message) (W8.of_int 2);
    lanes <- W64.one;
    len <@ at_most(error_bytes, 1024);
    len <- len + W64.one;
    digests <@ shake(avx2, digests, message, lanes, len);
    syndrome_bytes <@ at_most(syndrome_bytes, 208);
    len <- len + syndrome_bytes;
    i <- 0;
    while (i < 4) {
      word <- BArray128.get64 digests i;
      result <- BArray64.set64 result i word;
      Glob.mem <- storeW64 Glob.mem (W64.to_uint (message + (len + W64.of_int (8 * i)))) word;
      i <- i + 1;
    }
    Glob.mem <- storeW8 Glob.mem (W64.to_uint message) W8.one;
    confirmation_bytes <@ at_most(confirmation_bytes, 8 * 4);
    len <- len + confirmation_bytes;
    lanes <- W64.one;
    digests <@ shake(avx2, digests, message, lanes, len);
    i <- 0;
    while (i < 4) {
      word <- BArray128.get64 digests i;
      result <- BArray64.set64 result (4 + i) word;
      i <- i + 1;
    }
    return result;
  }
}.

lemma scalar_is_hash_error :
  equiv[Scalar.mctiny_symmetric_scalar__hash_error ~ HashError.run :
    ={result, message, error_bytes, syndrome_bytes, confirmation_bytes, Glob.mem} /\ !avx2{2}
    ==> ={res, Glob.mem}].
proof.
proc; inline{2} HashError.shake.
do 2!(rcondf{2} ^if; first by move=> &m; wp; conseq (: _ ==> true) => |>).
by sim.
qed.

lemma avx2_is_hash_error :
  equiv[Avx2.mctiny_symmetric_avx2__hash_error ~ HashError.run :
    ={result, message, error_bytes, syndrome_bytes, confirmation_bytes, Glob.mem} /\ avx2{2}
    ==> ={res, Glob.mem}].
proof.
proc; inline{2} HashError.shake.
do 2!(rcondt{2} ^if; first by move=> &m; wp; conseq (: _ ==> true) => |>).
by sim.
qed.

(* The hash, kept from the solvers. *)
op [opaque smt_opaque] digest (message : W8.t list) : W8.t list = hash message.

lemma shake_correct mem p n :
  is_buffer p 5120 => 0 <= n < 1280 =>
  hoare[HashError.shake :
    Glob.mem = mem /\ messages = W64.of_int p /\ lanes = W64.one /\ len = W64.of_int n
    ==> BArray128.sub res 0 32 = digest (bytes_at mem p n)].
proof.
move=> buffer hn; have required : shake256_requires p 1 n by smt().
proc; exlim digests => old; conseq (: _ ==> digested mem old digests p n (4 * 1)).
+ move=> &hr _ d h; have [nonnegative _] := hn.
  by rewrite /digest; have /= := shake256_ensuresP mem old d p 1 n nonnegative h 0.
if; first by call (Shake256Avx2.lanes_correct mem old p 1 n required); skip => |>.
by call (Shake256Scalar.lanes_correct mem old p 1 n required); skip => |>.
qed.

lemma at_most_correct n :
  hoare[Scalar.mctiny_symmetric_scalar__at_most :
    value = W64.of_int n /\ 0 <= n <= limit <= 1280 ==> res = W64.of_int n].
proof. by proc; auto => |> &hr ? ? ?; rewrite ult_small /#. qed.

lemma bytes_atP (mem : global_mem_t) p n s :
  n = size s => (forall k, 0 <= k < n => mem.[p + k] = nth witness s k) => bytes_at mem p n = s.
proof. by move=> -> h; rewrite -{2}(mkseq_nth witness s); apply eq_in_mkseq. qed.

(* One more word of a digest, copied to `start` in the result. *)
lemma copy_word (result : BArray64.t) digests i start k :
  0 <= start + 8 * i <= 56 =>
  BArray64.get8 (BArray64.set64d result (start + 8 * i) (BArray128.get64 digests i)) (start + k)
  = if 8 * i <= k < 8 * i + 8 then BArray128.get8 digests k else BArray64.get8 result (start + k).
proof.
move=> h; rewrite BArray64.get8_set64dE; case (8 * i <= k < 8 * i + 8) => hk; last smt().
by rewrite ifT 1:/# BArray128.get64d_byte /#.
qed.

lemma hash_error_correct mem p params e c :
  finalise_requires mem p e c =>
  hoare[HashError.run :
    Glob.mem = mem /\ message = W64.of_int p /\ error_bytes = W64.of_int (size e)
    /\ syndrome_bytes = W64.of_int (size c)
      /\ confirmation_bytes = W64.of_int (confirmation_len params)
    ==> finalise_ensures mem Glob.mem p params e c res].
proof.
move=> [/= ^ buffer [? /= ?] [? [? layout]]]; have ? := size_ge0 e; have ? := size_ge0 c.
have hlen : 0 <= confirmation_len params <= 32 by smt().
have given : forall k, 0 <= k < size e + size c => mem.[p + 1 + k] = nth witness (e ++ c) k.
+ by move=> k hk; rewrite -layout nth_mkseq.
have [C hC] : exists C, C = digest (W8.of_int 2 :: e) by exists (digest (W8.of_int 2 :: e)).
have sizeC : size C = 32 by rewrite hC /digest size_hash.
pose ciphertext := c ++ take (confirmation_len params) C; pose q := p + 1 + size e + size c.
proc; seq 9 :
  (#{/~Glob.mem}pre /\ Glob.mem = mem.[p <- W8.of_int 2] /\ len = W64.of_int (size e + 1)
  /\ BArray128.sub digests 0 32 = C).
+ call (shake_correct mem.[p <- W8.of_int 2] p (size e + 1) buffer _); first smt().
  wp; call (at_most_correct (size e)); wp.
  while true; first by auto.
  auto => |> *; rewrite uint_small 1:/# storeW8E /= => d ->.
  rewrite (bytes_atP _ _ _ (W8.of_int 2 :: e)) -?hC // => [/#|k hk].
  by rewrite get_setE /=; have := given (k - 1); rewrite nth_cat /#.
seq 4 : (message = W64.of_int p /\ confirmation_bytes = W64.of_int (confirmation_len params)
  /\ len = W64.of_int (size e + 1 + size c)
  /\ (forall k, 0 <= k < 32 => BArray64.get8 result k = nth witness C k)
  /\ forall a, Glob.mem.[a]
    = if q <= a < q + 32 then nth witness C (a - q) else mem.[p <- W8.of_int 2].[a]).
+ while (0 <= i <= 4 /\ message = W64.of_int p /\ len = W64.of_int (size e + 1 + size c)
    /\ (forall k, 0 <= k < 32 => BArray128.get8 digests k = nth witness C k)
    /\ (forall k, 0 <= k < 8 * i => BArray64.get8 result k = nth witness C k)
    /\ forall a, Glob.mem.[a]
      = if q <= a < q + 8 * i then nth witness C (a - q) else mem.[p <- W8.of_int 2].[a]).
  + auto => |> &hr ? ? hd copied stored ?; split => [/#|]; split => [k ? ?|a].
    + by have /= -> := copy_word result{hr} digests{hr} i{hr} 0 k _; smt().
    rewrite uint_small 1:/# get_store64 stored (_ : p + (size e + 1 + size c + 8 * i{hr})
      = q + 8 * i{hr}) 1:/#.
    case (q + 8 * i{hr} <= a < q + 8 * i{hr} + 8) => ?; last smt().
    by rewrite BArray128.get64d_byte 1:/# hd /#.
  wp; call (at_most_correct (size c)); skip => &hr /= [#] -> _ -> -> -> -> hd /=.
  split => [/#|_ ? -> /=]; split => [|mem' i r ? [#] ? ? _]; last by have -> /= : i = 4 by smt().
  by split => [k hk|/#]; rewrite -hd nth_mkseq.
while (0 <= i <= 4 /\ (forall k, 0 <= k < 32 => BArray64.get8 result k = nth witness C k)
  /\ forall k, 0 <= k < 8 * i => BArray64.get8 result (32 + k) = BArray128.get8 digests k).
+ auto => |> &hr ? ? first_half second_half ?; rewrite (mulzDr 8 4) /=; split => [/#|];
    split => k ? ?.
  + by rewrite BArray64.get8_set64dE ifF 1:/# first_half.
  by rewrite copy_word /#.
exlim Glob.mem => middle.
wp; call (shake_correct middle.[p <- W8.one] p (size e + 1 + size c + confirmation_len params)
  buffer _).
+ smt().
wp; call (at_most_correct (confirmation_len params)); auto => |> &hr first_half stored *.
rewrite uint_small 1:/# storeW8E /= => d key; split => [/#|i r ? ? ? hr second_half].
split => [|a ? ?]; last by rewrite get_setE stored get_setE /#.
have -> : BArray64.sub r 0 (confirmation_len params) = take (confirmation_len params) C.
+ rewrite -(mkseq_nth witness C) sizeC take_mkseq //; apply eq_in_mkseq => k hk /=.
  by rewrite hr /#.
have -> : BArray64.sub r 32 32 = digest ((W8.one :: e) ++ ciphertext).
+ rewrite -(bytes_atP middle.[p <- W8.one] p (size e + 1 + size c + confirmation_len params)
    (_ ++ _)) -?key.
  + by rewrite !size_cat size_take /#.
  + move=> k hk; rewrite get_setE stored get_setE /ciphertext catA /= (nth_cat _ (e ++ c)) size_cat.
    by have := given (k - 1);
      have := nth_take witness (confirmation_len params) C (k - 1 - (size e + size c)); smt().
  by apply eq_in_mkseq => k hk /=; rewrite second_half /#.
rewrite /finalise /ciphertext /confirmation_len /concat hC /digest /=.
case params.`Params_confirmation => _; last by rewrite take0 cats0.
by rewrite take_oversize 1:size_hash.
qed.

lemma scalar_hash_error mem p params e c :
  finalise_requires mem p e c =>
  hoare[Scalar.mctiny_symmetric_scalar__hash_error :
    Glob.mem = mem /\ message = W64.of_int p /\ error_bytes = W64.of_int (size e)
    /\ syndrome_bytes = W64.of_int (size c)
      /\ confirmation_bytes = W64.of_int (confirmation_len params)
    ==> finalise_ensures mem Glob.mem p params e c res].
proof.
move=> required; conseq scalar_is_hash_error (hash_error_correct mem p params e c required).
+ move=> &1 h.
  by exists Glob.mem{1} (false, result{1}, message{1}, error_bytes{1}, syndrome_bytes{1},
    confirmation_bytes{1}).
by move=> &1 &2 [-> ->].
qed.

lemma avx2_hash_error mem p params e c :
  finalise_requires mem p e c =>
  hoare[Avx2.mctiny_symmetric_avx2__hash_error :
    Glob.mem = mem /\ message = W64.of_int p /\ error_bytes = W64.of_int (size e)
    /\ syndrome_bytes = W64.of_int (size c)
      /\ confirmation_bytes = W64.of_int (confirmation_len params)
    ==> finalise_ensures mem Glob.mem p params e c res].
proof.
move=> required; conseq avx2_is_hash_error (hash_error_correct mem p params e c required).
+ move=> &1 h.
  by exists Glob.mem{1} (true, result{1}, message{1}, error_bytes{1}, syndrome_bytes{1},
    confirmation_bytes{1}).
by move=> &1 &2 [-> ->].
qed.
