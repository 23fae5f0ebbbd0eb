(* The table for m = 12 holds what it must, by computation. *)
require import AllCore IntDiv List.
from Jasmin require import JUtils JWord.
require import Spec FieldModuli TransformLevels FactorTables BArray9600.
require Evaluation Mctiny348864_decapsulation_avx2.

(* Each u_j at the positions 1, 2, 4 and so on. The test checks them. *)
op us12 : int list list = [
  [256; 128; 64; 32; 16; 8; 4; 2; 1; 2052; 1026; 513];
  [3527; 3703; 3867; 3968; 960; 224; 48; 8; 0; 1; 3078; 3847];
  [3414; 2833; 1986; 3430; 2389; 3667; 2816; 128; 0; 0; 1; 1282];
  [400; 3159; 2540; 3855; 1564; 1684; 3348; 72; 0; 0; 0; 1];
  [1813; 2531; 2575; 3495; 1687; 1; 2165; 1085; 0; 0; 0; 0];
  [3117; 1459; 2763; 4007; 2488; 0; 1; 955; 0; 0; 0; 0];
  [3145; 2275; 2516; 1724; 2497; 0; 0; 1; 0; 0; 0; 0]
].

lemma passing_table12 words :
  size words * 32 = 9600 => table_passes 12 us12 words =>
  is_table 12 (BArray9600.get256 (BArray9600.of_list256 words)).
proof.
move=> sized; apply table_is_sound; first done.
by apply fun_ext => i; rewrite BArray9600.get256_of_list256.
qed.

import Evaluation.

lemma factors12_fit :
  is_table 12
    (BArray9600.get256 Mctiny348864_decapsulation_avx2.mctiny348864_decapsulation_avx2__FACTORS).
proof.
apply passing_table12; first by cbv.
rewrite /table_passes; cbv us12 MODULI; cbv bit_lists bits_of digit.
cbv level_passes level_blocks level_bit y_bits multiples shift_bits.
cbv product_passes block_passes level_row level_bit y_bits multiples shift_bits same_bits bits_of
  digit.
cbv row_has.
by cbv twiddle_plane scale_plane rev b2i.
qed.
