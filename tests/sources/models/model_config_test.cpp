#include "sources/models/model_config.hpp"

#include <gmock/gmock.h>

// tests/e2e/test_model_families.py checks the layers of each family against its modelling code.
namespace gpusol {
namespace {

// Four layers, in each of which attention has 4 million weights, and an MLP or one expert 6 million.
std::string small_config(std::string_view more, std::string_view type = "llama") {
  return fmt::format(
      R"({{"model_type":"{}","hidden_size":1000,"intermediate_size":2000,"num_hidden_layers":4,"vocab_size":5000,
           "num_attention_heads":10{}{}}})",
      type, more.empty() ? "" : ",", more);
}

constexpr std::string_view with_experts = R"("num_experts":8,"num_experts_per_tok":2,"n_shared_experts":1)";

/// The millions of weights and of bytes of each quantized part, as text.
std::string quantized_parts(std::string_view quantization, std::string_view more = "") {
  const auto model = parse_model_config({small_config(
      fmt::format(R"({}{}"quantization_config":{})", more, more.empty() ? "" : ",", quantization))});
  if (!model) return model.error();
  std::vector<std::string> parts;
  for (const StoredWeights& part : model->checkpoint.parts) {
    parts.push_back(fmt::format("{} {} {:g} {:g}", weight_role_names.at(static_cast<std::size_t>(part.role)),
                                type_of(part.storage).name, part.count / 1e6, part.bytes / 1e6));
  }
  return fmt::format("{}{}", fmt::join(parts, ", "), model->checkpoint.names_unknown_matrices ? " ?" : "");
}

TEST(Quantization, CountsTheScalesOfEachGroup) {
  EXPECT_EQ(quantized_parts(R"({"quant_method":"awq","bits":4,"group_size":25})"), "dense int4 40 24");
  EXPECT_EQ(quantized_parts(R"({"quant_method":"gptq","bits":8,"group_size":-1})"), "dense w8a16 40 40");
  EXPECT_EQ(
      quantized_parts(R"({"quant_method":"compressed-tensors","config_groups":{"0":{"targets":["Linear"],
                                "weights":{"num_bits":4,"type":"int","group_size":32}}}})"),
      "dense int4 40 22.5");
  EXPECT_EQ(
      quantized_parts(
          R"({"quant_method":"quark","global_quant_config":{"weight":{"dtype":"fp4","group_size":32}}})"),
      "dense mxfp4 40 21.25");
}

TEST(Quantization, LeavesAloneWhatItsListsExclude) {
  const auto without = [](std::string_view list) {
    return quantized_parts(fmt::format(R"({{"quant_method":"fp8","ignore":[{}]}})", list));
  };
  EXPECT_EQ(without(R"("lm_head","mlp.gate","model.visual*","mtp.layers.0.mlp.up_proj","model.layers.4*")"),
            "dense fp8 40 40");
  EXPECT_EQ(without(R"("model.layers.1.self_attn.q_proj")"), "dense fp8 39 39");
  EXPECT_EQ(without(R"("model.language_model.layers.1.self_attn*")"), "dense fp8 36 36");
  EXPECT_EQ(without(R"("language_model.model.layers.0")"), "dense fp8 30 30");
  EXPECT_EQ(without(R"("language_model.layers.1.self_attn*")"), "dense fp8 36 36");
  EXPECT_EQ(without(R"("model.layers.*.self_attn")"), "dense fp8 24 24");
  EXPECT_EQ(without(R"("down_proj")"), "dense fp8 32 32");
  EXPECT_EQ(without(R"("re:.*layers\\.[01]\\.mlp\\.(gate|up)_proj$")"), "dense fp8 32 32");
  EXPECT_EQ(without(R"("model.layers.1.novel.in_proj")"), "dense fp8 40 40 ?");
}

TEST(Quantization, CanDifferBetweenModules) {
  EXPECT_EQ(quantized_parts(R"({"quant_algo":"MIXED_PRECISION","quantized_layers":{
                "model.layers.0.self_attn.o_proj":{"quant_algo":"FP8"},"model.layers.0.mlp.experts":{"quant_algo":"NVFP4"},
                "model.layers.1.mlp.experts.0.up_proj":{"quant_algo":"NVFP4"},
                "model.layers.1.mlp.experts.7.up_proj":{"quant_algo":"NVFP4"},"lm_head":{"quant_algo":"FP8"}}})",
                            with_experts),
            "dense fp8 1 1, experts nvfp4 64 36, head fp8 5 5");
  EXPECT_EQ(quantized_parts(R"({"quant_method":"gptq","bits":4,"group_size":25,
                                "dynamic":{"-:.*attn.*":{},"-:.*shared_expert.*":{}}})",
                            with_experts),
            "experts int4 192 115.2");
}

TEST(Quantization, ThatIsNotKnownIsRefused) {
  EXPECT_THAT(quantized_parts(R"({"quant_method":"gptq","bits":3})"),
              testing::HasSubstr("'gptq' is not known"));
  EXPECT_THAT(quantized_parts(R"({"quant_method":"fp8","ignore":["re:("]})"),
              testing::HasSubstr("cannot be read"));
}

TEST(ModelConfig, IsRefusedByTheKeyThatShowsAnUnknownStructure) {
  for (const std::string_view type : {"llama", "novel"}) {
    for (const std::string_view key :
         {"expert_latent_width", "attn_res_block_size", "moe_expert_count", "ngram_vocab_size_ratio",
          "num_loops", "mamba_d_state", "o_lora_rank"}) {
      EXPECT_THAT(parse_model_config({small_config(fmt::format(R"("{}":8)", key), type)}).error_or(""),
                  testing::HasSubstr(key));
    }
  }
  EXPECT_THAT(parse_model_config({small_config(R"("hidden_act":"gelu")", "novel")}).error_or(""),
              testing::HasSubstr("whether its MLP has a gate"));
}

TEST(ModelConfig, PassesOverKeysThatAddNoWeights) {
  const std::string more =
      R"("time_step_limit":[-Infinity,Infinity],"x":NaN,"eos_token_id":[2,3],"num_nextn_predict_layers":3,
         "vision_config":{"depth":27},"layernorm_linear_attention_beta":1.5,"mamba_d_state":null,"rope_theta":10000)";
  EXPECT_TRUE(parse_model_config({small_config(more)}).value().checkpoint.is_checked);
  EXPECT_FALSE(parse_model_config({small_config(more, "novel")}).value().checkpoint.is_checked);
}

TEST(ModelConfig, HasTheContextThatItsRopeScalingGives) {
  const auto context = [](std::string_view scaling) {
    return parse_model_config(
               {small_config(fmt::format(R"("max_position_embeddings":40960,"rope_scaling":{})", scaling))})
        .value()
        .shape.context;
  };
  EXPECT_EQ(context("null"), 40'960);
  EXPECT_EQ(context(R"({"rope_type":"llama3","factor":8})"), 40'960);
  EXPECT_EQ(context(R"({"rope_type":"yarn","factor":4,"original_max_position_embeddings":32768})"), 131'072);
}

}  // namespace
}  // namespace gpusol
