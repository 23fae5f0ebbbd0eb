(* The table for m = 13 holds what it must, by computation. *)
require import AllCore IntDiv List.
from Jasmin require import JUtils JWord.
require import Spec FieldModuli TransformLevels FactorTables BArray17472.
require Evaluation Mctiny460896_decapsulation_avx2.

(* Each u_j at the positions 1, 2, 4 and so on. The test checks them. *)
op us13 : int list list = [
  [256; 128; 64; 32; 16; 8; 4; 2; 1; 4109; 6155; 7176; 3588];
  [7465; 7745; 7963; 3968; 960; 224; 48; 8; 0; 1; 2054; 2567; 5775];
  [7053; 6803; 3556; 1998; 7154; 7799; 2816; 128; 0; 0; 1; 1538; 5743];
  [895; 7212; 516; 3687; 2404; 7289; 2949; 108; 0; 0; 0; 1; 7913];
  [1242; 5248; 3537; 5525; 5673; 6602; 6757; 2235; 0; 0; 0; 0; 1];
  [3731; 3828; 2196; 5413; 5706; 1; 5129; 6724; 0; 0; 0; 0; 0];
  [3593; 4347; 783; 6766; 1978; 0; 1; 6649; 0; 0; 0; 0; 0];
  [763; 5681; 5864; 1546; 2467; 0; 0; 1; 0; 0; 0; 0; 0]
].

lemma passing_table13 words :
  size words * 32 = 17472 => table_passes 13 us13 words =>
  is_table 13 (BArray17472.get256 (BArray17472.of_list256 words)).
proof.
move=> sized; apply table_is_sound; first done.
by apply fun_ext => i; rewrite BArray17472.get256_of_list256.
qed.

import Evaluation.

lemma factors13_fit :
  is_table 13
    (BArray17472.get256 Mctiny460896_decapsulation_avx2.mctiny460896_decapsulation_avx2__FACTORS).
proof.
apply passing_table13; first by cbv.
rewrite /table_passes; cbv us13 MODULI; cbv bit_lists bits_of digit.
cbv level_passes level_blocks level_bit y_bits multiples shift_bits.
cbv product_passes block_passes level_row level_bit y_bits multiples shift_bits same_bits bits_of
  digit.
cbv row_has.
by cbv twiddle_plane scale_plane rev b2i.
qed.
