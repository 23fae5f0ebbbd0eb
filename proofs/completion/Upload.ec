(* Phases 1 and 2, which both suites share: the client ends with the syndrome of the server's e. *)
require import AllCore IntDiv List StdOrder.
from Jasmin require import JWord.
require import Prelude Spec Statements Loops Bytes Partial Sizes Lengths Splitting Exchange Framing.
import IntOrder.

(* The paper's answer in phase 1 or 2. *)
op upload_answer params keys secrets prefix (position : Position) body =
  with position = Position_Block i j => Ok (answer_query1 params keys secrets prefix i j body)
  with position = Position_Piece p => answer_query2 params keys secrets prefix p body
  with position = Position_Open => Err DropReason_Malformed
  with position = Position_Finish => Err DropReason_Malformed.

(* If the query with this number is of phase 1 or 2, the server seals the paper's answer to it. *)
op answers_upload params server keys prefix secrets (number : int) : bool =
  exists fresh, size fresh = 22 /\ forall position body answer,
    occurs params position => size body = query_body_bytes params position =>
    upload_answer params keys secrets prefix position body = Ok answer =>
    honest_ask params server number
      (query_with_cookie (connected keys prefix secrets) position body)
    = Some (seal_reply answer fresh position secrets.`Secrets_packet_key).

(* The block cookie C[i,j]. *)
op block_cookie params keys prefix secrets key i j =
  seal_block_cookie keys prefix secrets.`Secrets_packet_key (Position_Block i j)
    (partial_syndrome params secrets.`Secrets_seed (block params key i j) j).

(* A block cookie has its length. *)
lemma size_block_cookie params keys prefix secrets key i j :
  valid params => size (block_cookie params keys prefix secrets key i j) =
    block_cookie_bytes params.
proof.
move=> /valid_block [_ [_ [hy _]]]; rewrite /block_cookie /seal_block_cookie size_cookie_seal.
by rewrite /partial_syndrome /= size_block_product 1:ltzW.
qed.

(* A block has its length. *)
lemma size_block params key i j : valid params => size (block params key i j) = block_bytes params.
proof.
move=> /valid_block [hx [h8 [hy _]]]; have /= -> // := blockE params key i j; first exact ltzW.
rewrite size_packed; first by apply mulr_ge0; apply ltzW.
rewrite /block_bytes /div_ceil {1}(divz_eq params.`Params_x 8) h8 /= -mulzA.
by move: (_ * (_ %/ 8)) => n; clear; smt().
qed.

(* The client takes C0 off an answer, and its connection is as before. *)
lemma accepts_with_cookie params keys prefix secrets position rest fresh :
  valid params => sound keys prefix secrets => occurs params position => size fresh = 22 =>
  16 + (81 + size rest) + 24 = reply_bytes params position =>
  accept_with_cookie params (connected keys prefix secrets) position
    (seal_reply (seal_cookie0 keys prefix secrets ++ rest) fresh position
      secrets.`Secrets_packet_key)
  = Some (connected keys prefix secrets, rest).
proof.
move=> hv /size_cookie0 hc ho hf hs; rewrite /accept_with_cookie /connected /=.
by rewrite reply_opens //= ?size_cat ?hc // subrange_prefix ?hc // subrange_suffix ?hc.
qed.

(* One query of phase 1 brings its block's cookie. *)
lemma block_is_sent params server keys prefix secrets key number k cookies :
  let (l, connection) = (block_columns params, connected keys prefix secrets) in
  valid params => sound keys prefix secrets =>
  answers_upload params server keys prefix secrets number => 0 <= k < block_rows params * l =>
  honest_send_block params server number key k (Some (connection, cookies))
  = Some (connection, rcons cookies
    (block_cookie params keys prefix secrets key (k %/ l) (k %% l))).
proof.
move=> /= hv hs [fresh [hf answers]] [k0 hk]; have [_ [_ [_ [_ [[hl _] _]]]]] := valid_counts _ hv.
rewrite /honest_send_block /=; pose i := k %/ _; pose j := k %% _.
have ho : occurs params (Position_Block i j).
+ by rewrite /occurs /position_exists /= /i /j ltz_divLR // ltz_pmod // divz_ge0
    // modz_ge0 1:gtr_eqF.
rewrite /query1 (answers _ _
  (seal_cookie0 keys prefix secrets ++ block_cookie params keys prefix secrets key i j)) //=.
+ by rewrite size_block.
by rewrite /accept_reply1 accepts_with_cookie // size_block_cookie.
qed.

(* Loops with equal bodies are equal. *)
lemma eq_for_range a b (s : 'a) f g :
  (forall i s, f i s = g i s) => for_range a b s f = for_range a b s g.
proof. by move=> h; congr; apply fun_ext2. qed.

(* Two nested loops that append are one loop. *)
lemma append_rows (f : int -> int -> 'a list) start v l :
  0 <= v => 0 < l =>
  for_range start (start + v) [] (fun i s => for_range 0 l s (fun j s => s ++ f i j))
  = flatten (mkseq (fun k => f (start + k %/ l) (k %% l)) (v * l)).
proof.
move=> + hl; elim: v => [|v hv ih]; first by rewrite for_range_empty //= mkseq0.
rewrite addzA for_range_last 1:ler_addl //= ih for_range_append mulzDl /=.
rewrite mkseq_add 1:mulr_ge0 // 1,2:ltzW // flatten_cat; do 2! congr.
by apply eq_in_mkseq => j hj /=; rewrite divzMDl 1:gtr_eqF // modzMDl pdiv_small // pmod_small.
qed.

(* Query 2 holds the cookies of its piece. *)
lemma query2E params connection (f : int -> int -> W8.t list) p :
  let l = block_columns params in
  valid params => 0 <= p =>
  query2 params connection (mkseq (fun k => f (k %/ l) (k %% l)) (block_rows params * l)) p
  = query_with_cookie connection (Position_Piece p)
    (over_piece params p (block_cookie_bytes params) f).
proof.
move=> /= hv hp; have [_ [_ [_ [_ [[hl _] _]]]]] := valid_counts _ hv.
have [_ [_ [_ /ltzW v0]]] := valid_block _ hv.
rewrite /query2 /over_piece /=; congr; pose cookies := mkseq _ (block_rows params * _).
pose l := block_columns params.
pose g i j := if i < block_rows params then nth witness cookies (i * l + j)
              else nseq (block_cookie_bytes params) W8.zero.
apply (eq_trans _ (for_range (p * params.`Params_v) (p * params.`Params_v + params.`Params_v) []
  (fun i s => for_range 0 l s (fun j s => s ++ g i j)))).
+ rewrite (mulzDl p 1) mul1z; apply eq_for_range => i s /=.
  by apply eq_for_range => j s' /=; rewrite /g; case (i < block_rows params).
rewrite append_rows //; congr; apply eq_in_mkseq => k [k0 _] /=; rewrite /g.
have : 0 <= p * params.`Params_v + k %/ l by rewrite addr_ge0 1:mulr_ge0 // divz_ge0.
have : 0 <= k %% l < l by rewrite ltz_pmod // modz_ge0 1:gtr_eqF.
move: (_ + k %/ l) (k %% l) => i j hj i0; case (i < block_rows params) => // hi.
rewrite nth_mkseq -/l /=; last by rewrite divzMDl 1:gtr_eqF // modzMDl pdiv_small // pmod_small.
have : (i + 1) * l <= block_rows params * l by rewrite ler_pmul2r // -ltzE.
have : 0 <= i * l by rewrite mulr_ge0 // ltzW.
by rewrite mulzDl; move: (i * l) (block_rows params * l) hj; clear; smt().
qed.

(* One query of phase 2 brings its piece. *)
lemma piece_is_fetched params server keys prefix secrets key number p fetched :
  let (l, connection) = (block_columns params, connected keys prefix secrets) in
  valid params => sound keys prefix secrets =>
  answers_upload params server keys prefix secrets number => 0 <= p < pieces params =>
  honest_fetch_piece params server number
    (mkseq (fun k => block_cookie params keys prefix secrets key (k %/ l) (k %% l))
      (block_rows params * l)) p (Some (connection, fetched))
  = Some (connection, rcons fetched (piece params key secrets.`Secrets_seed p)).
proof.
move=> /= hv hs [fresh [hf answers]] [p0 hp];
  have [_ [hb [hpb [_ [[hl _] _]]]]] := valid_counts _ hv.
have [_ [_ [_ v0]]] := valid_block _ hv.
have ho : occurs params (Position_Piece p) by rewrite /occurs /position_exists.
rewrite /honest_fetch_piece /=.
have /= -> // := query2E params (connected keys prefix secrets)
  (block_cookie params keys prefix secrets key) p.
rewrite (answers _ _
  (seal_cookie0 keys prefix secrets ++ piece params key secrets.`Secrets_seed p)) //=.
+ rewrite /over_piece /= (size_chunks _ (block_cookie_bytes params)); last exact mulzC.
  - by apply mulr_ge0; apply ltzW.
  move=> k _ /=; rewrite (fun_if List.size) size_block_cookie // size_nseq ler_maxr //.
  by apply addr_ge0 => //; apply ltzW.
+ have [held _] := hs; have /= <- // := server_returns_piece params key keys secrets prefix p.
  by do 2! congr; apply fun_ext2 => i j; rewrite /answer_query1 /= concatE drop_size_cat.
by rewrite /accept_reply2 accepts_with_cookie // /piece size_assemble_piece 1:ltzW.
qed.

(* Every block and every piece is answered and accepted, and the pieces join to (I | T) e. *)
lemma upload_completes params server keys prefix secrets key start :
  valid params => sound keys prefix secrets =>
  (forall number, start <= number < start + honest_upload_queries params =>
     answers_upload params server keys prefix secrets number) =>
  honest_upload params server start (connected keys prefix secrets) key
  = Some (connected keys prefix secrets,
    encode params key (error_vector params secrets.`Secrets_seed)).
proof.
move=> hv hs; have [_ [_ [_ [[hr _] [[hl _] [hp _]]]]]] := valid_counts _ hv.
have hb : 0 <= block_rows params * block_columns params by apply mulr_ge0; apply ltzW.
rewrite /honest_upload_queries /honest_upload /= => answers.
rewrite (for_range_states (fun n => Some (connected keys prefix secrets, mkseq (fun k =>
  block_cookie params keys prefix secrets key (k %/ block_columns params)
    (k %% block_columns params))
  n))) //=; first by rewrite mkseq0.
+ move=> k ^hk [k0 _]; rewrite mkseqS //=.
  apply (block_is_sent params server keys prefix secrets) => //; apply answers.
  by move: (block_rows params * _) (pieces params) hk hp; clear; smt().
rewrite (for_range_states (fun n => Some (connected keys prefix secrets,
  mkseq (piece params key secrets.`Secrets_seed) n))) /= 1:ltzW //; first by rewrite mkseq0.
+ move=> p ^hk [p0 _]; rewrite mkseqS //=.
  apply (piece_is_fetched params server keys prefix secrets) => //; apply answers.
  by move: (block_rows params * _) (pieces params) hk hb; clear; smt().
exact splitting.
qed.
