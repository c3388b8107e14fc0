// A padded convolution and a ReLU. The padding is what `experimental-flags` fuses.
func.func @main(%image: tensor<1x16x16x8xf32>, %filters: tensor<3x3x8x16xf32>) -> tensor<1x16x16x16xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %y: index, %x: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x16x16x8xf32> to tensor<1x18x18x8xf32>
  %empty = tensor.empty() : tensor<1x16x16x16xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x16x16x16xf32>) -> tensor<1x16x16x16xf32>
  %features = linalg.conv_2d_nhwc_hwcf
      ins(%padded, %filters : tensor<1x18x18x8xf32>, tensor<3x3x8x16xf32>)
      outs(%zeros : tensor<1x16x16x16xf32>) -> tensor<1x16x16x16xf32>
  %result = arith.maximumf %features, %zeros : tensor<1x16x16x16xf32>
  return %result : tensor<1x16x16x16xf32>
}
