// A dense layer as fp16 models have it: the weights are f16, and the arithmetic is f32.
func.func @main(%rows: tensor<16x64xf32>, %weights: tensor<64x128xf16>) -> tensor<16x128xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<16x128xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<16x128xf32>) -> tensor<16x128xf32>
  %product = linalg.matmul ins(%rows, %weights : tensor<16x64xf32>, tensor<64x128xf16>)
      outs(%zeros : tensor<16x128xf32>) -> tensor<16x128xf32>
  return %product : tensor<16x128xf32>
}
